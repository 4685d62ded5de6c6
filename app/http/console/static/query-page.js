// The query page: from the form to an answer, a problem or the progress of learning.

import { answerView } from "./answer-view.js";
import { announce, byId, failure, h, message, replace } from "./dom.js";
import { Editor } from "./editor.js";
import { showPrefixes, showStarters } from "./guide.js";
import { prefixesIn } from "./lexer.js";
import { fieldsIn, fragmentOf } from "./link.js";
import { listModels, offersChoice, setOptions } from "./options.js";
import { declaration, loadPrefixes, missingDeclarations } from "./prefixes.js";
import { progressView } from "./progress.js";
import { modelCards } from "./server.js";
import { awaitAnswer } from "./waiting.js";
import { closeWhy } from "./why.js";

const form = byId("query-form");
const outcome = byId("outcome");
const editor = new Editor(byId("query"), byId("highlighted"));
let running = null;
let surveyedVersions = null;

/** A link's query is not run unasked: it could be costly, or start learning. */
export function followLink() {
  const linked = fieldsIn(location.hash);
  if (!linked || location.hash === byId("to-query").hash) return;
  byId("to-query").hash = location.hash;
  editor.rewrite(linked.query);
  setOptions(linked);
  rest("This query came with the link. Run it when you are ready.");
}

/** Bring what the page knows of the data and the models up to date. */
export async function survey() {
  try {
    const [prefixes, cards] = await Promise.all([loadPrefixes(), modelCards()]);
    const versions = JSON.stringify(cards.map(({ name, version }) => [name, version]));
    if (versions === surveyedVersions) return;
    showPrefixes(prefixes, declare);
    listModels(cards.map(({ name }) => name));
    const [first] = await showStarters(start);
    surveyedVersions = versions;
    if (!editor.text) editor.text = first.query;
  } catch (problem) {
    surveyedVersions = null;
    replace(byId("starters"), failure(problem));
  }
}

function declare(prefix) {
  if (!prefixesIn(editor.text).declares.has(prefix)) editor.prepend(declaration(prefix));
}

function start({ query, marked, model }, learns) {
  editor.rewrite(query);
  setOptions(marked && model && offersChoice() ? { model } : {});
  if (learns) rest("Running this first learns a model of all the data. For a part of it, define one under Models.");
  else run();
}

async function completedFields() {
  await loadPrefixes().catch(() => {}); // the query may well declare its own
  const declarations = missingDeclarations(editor.text);
  if (declarations) editor.prepend(declarations);
  const fields = Object.fromEntries(new FormData(form));
  byId("to-query").hash = fragmentOf(fields);
  if (location.hash !== fragmentOf(fields)) history.pushState(null, "", fragmentOf(fields));
  return fields;
}

async function run(extra = {}) {
  if (!editor.text.trim()) return editor.focus();
  running?.abort();
  closeWhy();
  const { signal } = (running = new AbortController());
  setBusy(true);
  editor.clearFault();
  const fields = { ...(await completedFields()), ...extra };
  try {
    const answer = await awaitAnswer(fields, signal, (cards) => signal.aborted || showLearning(cards));
    if (signal.aborted) return;
    replace(outcome, answerView(answer));
    if (answer.models.length || !surveyedVersions) survey();
  } catch (problem) {
    if (signal.aborted) return;
    replace(outcome, failure(problem));
    if (problem.line && editor.text === fields.query) editor.showFault(problem.line, problem.column);
  }
  setBusy(false);
}

/** Stop the query, if one runs, and show a hint in place of an answer. */
function rest(hint) {
  running?.abort();
  closeWhy();
  setBusy(false);
  replace(outcome, h("p", { class: "hint" }, hint));
}

function setBusy(busy) {
  if (document.activeElement === byId("stop")) byId("run").focus();
  byId("stop").hidden = !busy;
  outcome.setAttribute("aria-busy", busy);
}

function showLearning(cards) {
  const views = cards.map((card) => [h("h2", {}, `Learning the model ${card.name}`), progressView(card)]);
  const promise = h("p", { class: "muted" }, "The answer appears here once that is done.");
  if (!outcome.querySelector(".learning")) announce("A model is being learned.");
  replace(outcome, h("div", { class: "panel learning" }, views, promise));
}

async function share() {
  await completedFields();
  outcome.querySelector(".shared")?.remove();
  // Only a secure origin has a clipboard.
  const copied = await navigator.clipboard?.writeText(location.href).then(
    () => true,
    () => false,
  );
  const text = copied ? "The link is on the clipboard." : "The link is in the address bar.";
  outcome.prepend(message("shared", text));
  announce(text);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
byId("query-page").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  run();
});
byId("plan").addEventListener("click", () => run({ plan: true }));
byId("share").addEventListener("click", share);
byId("stop").addEventListener("click", () => rest("Stopped. If a model was being learned, that goes on."));
rest("Add WITH PROB ?p to a triple, and it matches what is likely as well as what is known.");
