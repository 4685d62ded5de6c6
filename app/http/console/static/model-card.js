// One model: its state, what it learned from, and how well it does.

import { h, message, replace } from "./dom.js";
import { counted, duration, size, whole } from "./format.js";
import { shortener } from "./prefixes.js";
import { progressView } from "./progress.js";
import { qualityView } from "./quality.js";

const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

export class ModelCard {
  #card;
  #shown;
  #title = h("h2", {});
  #state = h("span", { class: "state" });
  #progress = h("div", {});
  #body = h("div", {});

  constructor({ edit, refresh, remove }) {
    const button = (name, action) => h("button", { onclick: () => action(this.#card) }, name);
    const buttons = h(
      "div",
      { class: "actions" },
      button("Change", edit),
      button("Refresh", refresh),
      button("Delete", remove),
    );
    const summary = h("div", { class: "summary" }, this.#title, this.#state, buttons);
    this.element = h("article", { class: "panel model" }, summary, this.#progress, this.#body);
  }

  show(card) {
    this.#card = card;
    this.element.ariaLabel = this.#title.textContent = card.name;

    this.#state.dataset.state = this.#state.textContent = card.state;
    replace(this.#progress, card.state === "learning" && progressView(card));
    const lasting = JSON.stringify({ ...card, progress: null, state: null });
    if (lasting !== this.#shown) replace(this.#body, bodyView(card));
    this.#shown = lasting;
  }
}

function bodyView(card) {
  const shorten = shortener();
  const short = (text) => text.replace(/<([^<>\s]*)>/g, (_, iri) => shorten(iri));
  const entries = [
    ...definitionEntries(card.definition, short),
    ...(card.version === null ? [] : versionEntries(card)),
  ];
  const item = ([name, value]) => (value ? h("div", {}, h("dt", {}, name), h("dd", {}, value)) : null);
  return [
    card.error && message("error", h("pre", {}, card.error)),
    card.notes.map((note) => message("notice", note)),
    h("dl", {}, entries.map(item)),
    card.properties && qualityView(card.properties, short),
  ];
}

function definitionEntries({ key, population, predict = [], graphs = [] }, short) {
  const code = (text) => text && h("code", {}, short(text));
  return [
    ["Key class", code(key) ?? (population ? null : "every entity")],
    ["Population", code(population)],
    ["Predicts", code(predict.join(" ")) || "every property"],
    ["Graphs", code(graphs.join(" "))],
  ];
}

const versionEntries = (card) => [
  ["Members", whole(card.members) + (card.sample < card.members ? `, ${whole(card.sample)} sampled` : "")],
  ["Read", counted(card.facts, "fact")],
  ["Method", card.method + (card.rank ? `, rank ${card.rank}` : "")],
  ["Version", card.version],
  ["Size", size(card.bytes)],
  ["Took", duration(card.seconds)],
  ["Learned", moment(card.learned)],
  ["Refreshed", card.refreshed && moment(card.refreshed)],
];
