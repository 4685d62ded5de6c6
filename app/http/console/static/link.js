// A query and its options as a link. They stand in the fragment, which is sent to no server.

const FIELDS = ["query", "model", "infer", "cutoff"];

export const fragmentOf = (fields) => `#${new URLSearchParams(FIELDS.flatMap((name) => entry(name, fields[name])))}`;

export function fieldsIn(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  return given.has("query") ? Object.fromEntries(FIELDS.map((name) => [name, given.get(name) ?? ""])) : null;
}

const entry = (name, value) => (value ? [[name, value]] : []);
