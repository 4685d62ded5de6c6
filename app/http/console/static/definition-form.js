// The form that defines a model, or changes one.

import { ask, confirmed } from "./dialogs.js";
import { byId, failure, replace } from "./dom.js";
import { shortener } from "./prefixes.js";
import { modelCards, request } from "./server.js";

const TEXTS = ["key", "population", "method"];
const LISTS = ["predict", "graphs", "ignore"];
const NUMBERS = ["rank", "sample", "missing", "seed"];

const dialog = byId("definition-dialog");
const form = byId("definition");
const field = (name) => form.elements.namedItem(name);
let edited = null;

/** Whether a definition was sent. `card` is that of the model to change, or null for a new one. */
export function defineModel(card) {
  edited = card;
  form.reset();
  replace(byId("definition-problem"));
  byId("definition-title").textContent = card ? `Change the model ${card.name}` : "Define a model";
  field("name").readOnly = Boolean(card);
  if (card) fill(card);
  return ask(dialog);
}

function fill({ name, definition }) {
  const shorten = shortener();
  const short = (term) => shorten(term.slice(1, -1));
  field("name").value = name;
  for (const each of [...TEXTS, ...NUMBERS]) field(each).value = definition[each] ?? "";
  for (const each of LISTS) field(each).value = (definition[each] ?? []).map(short).join(" ");
  if (definition.key) field("key").value = short(definition.key);
  field("infer").checked = definition.infer ?? true;
}

/** The form has no place for options of single properties, so those of an edited model are kept. */
function definition() {
  const given = (names, read) =>
    names.filter((name) => field(name).value.trim()).map((name) => [name, read(field(name).value.trim())]);
  return Object.fromEntries([
    ...given(TEXTS, String),
    ...given(LISTS, (text) => text.split(/,?\s+/)),
    ...given(NUMBERS, Number),
    ["infer", field("infer").checked],
    ["properties", edited?.definition.properties ?? {}],
  ]);
}

async function mayTake(name) {
  if (edited || !(await modelCards()).some((card) => card.name === name)) return true;
  return confirmed(`Replace the model ${name}?`, "There is one of that name. Its definition will be lost.", "Replace");
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const name = field("name").value;
  try {
    if (!(await mayTake(name))) return;
    await request(`models/${name}`, { method: "PUT", body: JSON.stringify(definition()) });
    dialog.close("yes");
  } catch (problem) {
    replace(byId("definition-problem"), failure(problem));
  }
});
