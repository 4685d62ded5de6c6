// The rows of an answer, a page at a time, so that their number hardly matters.

import { announce, h, replace } from "./dom.js";
import { likelihood, whole } from "./format.js";
import { navigable } from "./grid-keys.js";
import { estimateView, factView } from "./probability.js";
import { isNumber } from "./terms.js";

const PAGE = 100;

/** `explain(row, variable, cell)` is called when an estimate is chosen. */
export function tableView({ variables, probabilities }, rows, terms, explain) {
  const kindOf = (name) => {
    if (probabilities.includes(name)) return "probability";
    return rows.every((row) => !row[name] || isNumber(row[name])) && "number";
  };
  const kinds = variables.map(kindOf);
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      variables.map((name, at) => h("th", { class: kinds[at] }, `?${name}`)),
    ),
  );
  const table = h("table", { class: "rows", role: "grid", "aria-label": "Rows", "aria-rowcount": rows.length + 1 });

  function content(row, name) {
    if (!row[name]) return null;
    if (!probabilities.includes(name)) return terms.view(row[name], { linked: true });
    const probability = Number(row[name].value);
    if (probability === 1) return factView();
    const onclick = ({ currentTarget }) => explain(row, name, currentTarget.closest("td"));
    const attributes = { tabindex: -1, "aria-label": `Estimate ${likelihood(probability)}. Why?`, onclick };
    return h("button", attributes, estimateView(probability), h("span", { class: "ask" }, "why"));
  }

  function show(start) {
    const lines = rows.slice(start, start + PAGE).map((row, at) => {
      const cells = variables.map((name, column) => h("td", { class: kinds[column] }, content(row, name)));
      return h("tr", { "aria-rowindex": start + at + 2 }, cells);
    });
    replace(table, head, navigable(h("tbody", {}, lines)));
    terms.label(table);
  }

  show(0);
  return [rows.length > PAGE && pager(rows.length, show), h("div", { class: "scroller" }, table)];
}

function pager(count, show) {
  const last = Math.floor((count - 1) / PAGE) * PAGE;
  const range = h("span", { class: "muted" });
  let start = 0;
  const steps = [
    ["First", () => 0],
    ["Previous", () => Math.max(0, start - PAGE)],
    ["Next", () => Math.min(last, start + PAGE)],
    ["Last", () => last],
  ];
  const buttons = steps.map(([name, target]) => h("button", { class: "quiet", onclick: () => turnTo(target()) }, name));

  function describe() {
    range.textContent = `Rows ${whole(start + 1)} to ${whole(Math.min(count, start + PAGE))} of ${whole(count)}`;
    // A button that is really disabled would drop the keyboard's focus.
    steps.forEach(([, target], at) => buttons[at].setAttribute("aria-disabled", target() === start));
  }

  function turnTo(target) {
    start = target;
    show(start);
    describe();
    announce(range.textContent);
  }

  describe();
  return h("nav", { class: "pager", "aria-label": "Pages of rows" }, range, buttons);
}
