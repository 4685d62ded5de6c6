// RDF terms, as SPARQL's JSON results have them and in the N-Triples syntax of the server's other routes.

const ESCAPED = { "\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r" };
const LITERAL = /^(".*")(?:@(.+)|\^\^<(.+)>)?$/s;
const NUMERIC = /^http:\/\/www\.w3\.org\/2001\/XMLSchema#(\w*[iI]nteger|decimal|double|float|long|int|short)$/;

export const iri = (value) => ({ type: "uri", value });

export const isNumber = (term) => NUMERIC.test(term.datatype ?? "");

export function toNTriples({ type, value, datatype, "xml:lang": language, "its:dir": direction }) {
  if (type === "uri") return `<${value}>`;
  if (type === "bnode") return `_:${value}`;
  if (type === "triple") return `<<( ${[value.subject, value.predicate, value.object].map(toNTriples).join(" ")} )>>`;
  const quoted = `"${value.replace(/[\\"\n\r]/g, (character) => ESCAPED[character])}"`;
  if (language) return `${quoted}@${language}${direction ? `--${direction}` : ""}`;
  return datatype ? `${quoted}^^<${datatype}>` : quoted;
}

/** The server writes only escapes that JSON has too. A triple term is kept as its text. */
export function fromNTriples(text) {
  if (text.startsWith("_:")) return { type: "bnode", value: text.slice(2) };
  if (text.startsWith("<<")) return { type: "literal", value: text };
  if (text.startsWith("<")) return iri(text.slice(1, -1));
  const [, quoted, language, datatype] = LITERAL.exec(text);
  return { type: "literal", value: JSON.parse(quoted), "xml:lang": language, datatype };
}
