// The server's lists of gaps, of doubtful facts and of rules.

import { allWritten } from "./decisions.js";
import { h, replace } from "./dom.js";
import { progressView } from "./progress.js";
import { json, modelCards } from "./server.js";
import { learningCards, patiently } from "./waiting.js";

const SECONDS_BETWEEN_REPORTS = 2;

/** A page of the list `gaps`, `audit` or `rules`. */
export const fetchPage = (name, parameters, signal) =>
  allWritten().then(() => json(`${name}?${new URLSearchParams(parameters)}`, { signal }));

/** The same, however long it takes. While a model or the list is being worked out, `place` shows how far it is. */
export async function awaitPage(name, parameters, place, signal) {
  replace(place, asking());
  if (name !== "rules") await mayLearn(place, signal);
  const look = name === "gaps" ? (awaited) => learningCards(awaited, signal) : watch(name, parameters, signal);
  const report = (cards) => signal.aborted || replace(place, cards.map(workView));
  return patiently(() => fetchPage(name, parameters, signal), look, report);
}

/**
 * The server tells how far a list is when a request for it runs out of time, so this asks for no rows, briefly.
 * Any other outcome means that the page is merely slow, and more requests would only make it slower.
 */
function watch(list, parameters, signal) {
  const brief = [
    ...parameters.filter(([name]) => name !== "limit"),
    ["limit", 0],
    ["timeout", SECONDS_BETWEEN_REPORTS],
  ];
  let isPending = true;
  return async (awaited) => {
    if (!isPending && !awaited) return [];
    const { model } = await fetchPage(list, brief, signal).catch((problem) => problem);
    isPending = Boolean(model);
    return model ? [model] : [];
  };
}

/** Without any model, a list would learn one of all the data. A page that was merely opened does not start that. */
async function mayLearn(place, signal) {
  if ((await modelCards({ signal })).length) return;
  const { promise, resolve } = Promise.withResolvers();
  addEventListener("maylearn", resolve, { once: true, signal }); // one answer serves all lists of the page
  const advice = ["There is no model yet. Learn one of all the data, or ", h("a", { href: "#models" }, "define one")];
  const button = h(
    "button",
    { class: "primary", onclick: () => dispatchEvent(new Event("maylearn")) },
    "Learn a model",
  );
  replace(place, h("div", { class: "hint" }, h("p", {}, advice, " for a part of it."), button));
  await promise;
  replace(place, asking());
}

const asking = () => h("p", { class: "hint" }, "Asking…");

const workView = (card) =>
  h(
    "div",
    { class: "panel learning" },
    h("h2", {}, `Working on the model ${card.name}`),
    progressView(card),
    h("p", { class: "muted" }, "The list appears here once that is done."),
  );
