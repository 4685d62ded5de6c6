// The query page: from the form to an answer, a problem or the progress of learning.

import { answerView } from "./answer-view.js";
import { announce, byId, failure, h, message, replace } from "./dom.js";
import { Editor } from "./editor.js";
import { showPrefixes, showStarters } from "./guide.js";
import { prefixesIn } from "./lexer.js";
import { fieldsIn, fragmentOf } from "./link.js";
import { declaration, loadPrefixes, missingDeclarations } from "./prefixes.js";
import { progressView } from "./progress.js";
import { modelCards } from "./server.js";
import { awaitAnswer } from "./waiting.js";
import { closeWhy } from "./why.js";

const form = byId("query-form");
const outcome = byId("outcome");
const editor = new Editor(byId("query"), byId("highlighted"));
const HINT = "Add WITH PROB ?p to a triple, and it matches what is likely as well as what is known.";
let running = null;
let prefixes = null;
let surveyedVersions = null;

const formFields = () => Object.fromEntries(new FormData(form));
const hint = (text) => replace(outcome, h("p", { class: "hint" }, text));

/** A link's query is not run unasked: it could be costly, or start learning. */
export async function openQueryPage() {
  const linked = fieldsIn(location.hash);
  if (linked && location.hash !== byId("to-query").hash) {
    stop();
    closeWhy();
    byId("to-query").hash = location.hash;
    editor.text = linked.query;
    setOptions(linked);
    hint("This query came with the link. Run it when you are ready.");
  }
  await survey();
}

/** Bring what the page knows of the data and the models up to date. */
export async function survey() {
  try {
    prefixes ??= loadPrefixes();
    showPrefixes(await prefixes, declare);
    const cards = await modelCards();
    const versions = JSON.stringify(cards.map(({ name, version }) => [name, version]));
    if (versions === surveyedVersions) return;
    surveyedVersions = versions;
    listModels(cards.map(({ name }) => name), form.model.value);
    const [first] = await showStarters(start);
    if (first && !editor.text) editor.text = first.query;
  } catch (problem) {
    prefixes = null;
    replace(byId("starters"), failure(problem));
  }
}

function listModels(names, chosen) {
  const options = [...new Set(["", ...names, chosen])].map((value) => h("option", { value }, value || "any"));
  replace(form.model, options).value = chosen;
}

function setOptions({ model = "", infer = "", cutoff = "" }) {
  listModels(Array.from(form.model.options, ({ value }) => value), model);
  form.infer.value = infer;
  form.cutoff.value = cutoff;
}

function declare(prefix) {
  if (!prefixesIn(editor.text).declares.has(prefix)) editor.prepend(declaration(prefix));
}

function start({ query, marked, model }, learns) {
  editor.rewrite(query);
  const isOnlyModel = form.model.options.length <= 2;
  setOptions(marked && model && !isOnlyModel ? { model } : {});
  if (!learns) return run();
  stop();
  closeWhy();
  hint("Running this first learns a model of all the data. To learn from a part of it, define a model under Models.");
}

async function completedFields() {
  await prefixes?.catch(() => {}); // the query may well declare its own
  const declarations = missingDeclarations(editor.text);
  if (declarations) editor.prepend(declarations);
  const fields = formFields();
  byId("to-query").hash = fragmentOf(fields);
  if (location.hash !== fragmentOf(fields)) history.pushState(null, "", fragmentOf(fields));
  return fields;
}

async function run(extra = {}) {
  if (!editor.text.trim()) return editor.focus();
  stop();
  closeWhy();
  const { signal } = (running = new AbortController());
  setBusy(true);
  editor.clearFault();
  const fields = { ...(await completedFields()), ...extra };
  try {
    const answer = await awaitAnswer(fields, signal, (cards) => signal.aborted || showLearning(cards));
    if (signal.aborted) return;
    replace(outcome, answerView(answer));
    if (answer.models.length || !prefixes) survey();
  } catch (problem) {
    if (signal.aborted) return;
    replace(outcome, failure(problem));
    if (problem.line && editor.text === fields.query) editor.showFault(problem.line, problem.column);
  }
  setBusy(false);
}

function stop() {
  running?.abort();
  setBusy(false);
}

function setBusy(busy) {
  if (document.activeElement === byId("stop")) byId("run").focus();
  byId("stop").hidden = !busy;
  outcome.setAttribute("aria-busy", busy);
}

function showLearning(cards) {
  const views = cards.map((card) => [h("h2", {}, `Learning the model ${card.name}`), progressView(card)]);
  const promise = h("p", { class: "muted" }, "The answer appears here once that is done.");
  replace(outcome, h("div", { class: "panel learning" }, views, promise));
  announce("A model is being learned.");
}

async function share() {
  await completedFields();
  outcome.querySelector(".shared")?.remove();
  // Only a secure origin has a clipboard.
  const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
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
byId("stop").addEventListener("click", () => {
  stop();
  hint("Stopped. A model that was being learned goes on learning.");
});
hint(HINT);
