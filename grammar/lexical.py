"""Regular expressions for the terminals that the scanner and the parser must read alike.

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
