"""Regular expressions for the terminals of SPARQL.

https://www.w3.org/TR/sparql11-query/#terminals. Repeats are possessive, so a failed match costs one pass.
"""

from .terms import CODEPOINT, IRI_CHARACTER

COMMENT = r"\#[^\r\n]*+"
GAP = rf"(?:[ \t\r\n]++|{COMMENT})*+"
IRI = rf"<(?:{IRI_CHARACTER}++|{CODEPOINT})*+>"

_ESCAPE = rf"""\\[tbnrf"'\\]|{CODEPOINT}"""
STRING = "|".join(
    rf"{q}{q}{q}(?:[^{q}\\]++|{_ESCAPE}|{q}(?!{q}{q}))*+{q}{q}{q}|(?!{q}{q}{q}){q}(?:[^{q}\\\r\n]++|{_ESCAPE})*+{q}"
    for q in "\"'"
)

# For the scanner, which takes the widest view of names: all beyond ASCII counts as a letter.
LABEL = r"[^\x00-,/:-@\[-^`{-\x7f]*+"  # letters, digits and _-.
NAME_PART = r"(?:[^\x00-$&-,/;-@\[-^`{-\x7f]|\\[-_~.!$&()*+,;=/?@%])"  # also :% and the escapes that delimit nothing
