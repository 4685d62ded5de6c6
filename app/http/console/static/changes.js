// The changes that the decisions call for and the store does not have yet: to read, to download, or to apply.

import { applyButton, applyOutcome } from "./apply.js";
import { fetchDecisions } from "./decisions.js";
import { failure, h, message, replace } from "./dom.js";
import { save } from "./download.js";
import { counted, whole } from "./format.js";
import { graphQuestion } from "./graph-question.js";
import { briefly, shortener } from "./prefixes.js";
import { request } from "./server.js";
import { TermViews } from "./term-view.js";
import { tripleView } from "./triple-view.js";

const MOST_LISTED = 100;

/** A button that saves what the server has at an address. A failure is shown in `place`. */
export function downloadButton(title, address, name, place) {
  async function onclick() {
    try {
      const file = await (await request(address, { accept: "*/*" })).blob();
      save(name, file.type, file);
      replace(place);
    } catch (problem) {
      replace(place, failure(problem));
    }
  }
  return h("button", { onclick }, title);
}

export async function changesView() {
  const changes = await fetchDecisions({ format: "changes" });
  const { insert, delete: remove, left_out: leftOut, warnings = [], annotations = [], notices = [] } = changes;
  const terms = new TermViews(shortener());
  const outcome = h("div", { class: "outcome" });
  const count = insert.length + remove.length;
  const actions = count > 0 && [
    downloadButton("Download SPARQL Update", "decisions?format=update", "changes.ru", outcome),
    downloadButton("Download RDF Patch", "decisions?format=patch", "changes.rdfp", outcome),
    changes.applicable && applyButton(),
  ];
  const change = ([s, p, o, graph]) => [tripleView([s, p, o], terms), graph && h("small", {}, `in ${briefly(graph)}`)];
  const remark = (entry) => [
    tripleView(entry.triple, terms),
    h("small", {}, briefly(entry.cause)),
    entry.graphs && graphQuestion(entry),
  ];
  const title = count ? `${counted(count, "change")} for the store` : "No change for the store";
  const view = h(
    "section",
    { class: "panel changes", "aria-label": "Changes" },
    h("div", { class: "summary" }, h("h2", {}, title), actions),
    applyOutcome(),
    outcome,
    notices.map((notice) => message("notice", notice)),
    count + leftOut.length === 0 &&
      h("p", { class: "muted" }, "A gap that you judge true is to be inserted, and a false fact to be deleted."),
    listView("Warnings", "warnings", warnings, remark),
    listView("To insert", "insert", insert, change),
    listView("To delete", "delete", remove, change),
    listView("Annotations that go with them", "delete", annotations, change),
    listView("Left out", "omitted", questionsFirst(leftOut), remark),
  );
  terms.label(view);
  return view;
}

/** A long list is cut, and its questions must stay within reach. */
const questionsFirst = (entries) => entries.toSorted((one, other) => !one.graphs - !other.graphs);

function listView(title, kind, items, view) {
  const lines = items.slice(0, MOST_LISTED).map((item) => h("li", {}, view(item)));
  const rest = items.length - lines.length;
  return (
    items.length > 0 && [
      h("h3", {}, title),
      h("ul", { class: kind, "aria-label": title }, lines),
      rest > 0 && h("p", { class: "muted" }, `And ${whole(rest)} more.`),
    ]
  );
}
