"""The part of the soak run in which requests assume a new reader. Each has a name of its own, which is a trace."""

import itertools
import re

from direct_writes import EX, LIKES_IRI, READERS, SHELVES, likes

TRACE = re.compile(rb"phantom\d+")
"""What only an assumed document holds. It may be in no other request's answer, and in no file."""
_serial = itertools.count()


class Phantom:
    """A reader who is in no store, and likes two books of one shelf. Each method says whether an answer was right."""

    def __init__(self, load, draw):
        name, model = f"phantom{next(_serial)}", draw.randrange(READERS)
        self._load, self._iri, self._shelf = load, f"<{EX}{name}>", f"{EX}book{model % SHELVES}-"
        self._likes = [(self._iri, LIKES_IRI, book) for _, _, book in likes(model)[:2]]
        self._books = {book[1:-1] for _, _, book in self._likes}
        self._turtle = f'{self._iri} a <{EX}Reader> ; <{EX}name> "{name}" .\n'
        self._turtle += "".join(f"{' '.join(triple)} .\n" for triple in self._likes)

    async def query(self):
        """The assumed facts at 1, then other books of their shelf. An unmarked pattern sees none of it."""
        pattern = f"{self._iri} :likes ?x WITH PROB ?p OPTIONAL {{ {self._iri} :name ?name }}"
        rows = await self._load.select(f"SELECT * {{ {pattern} }} LIMIT 4", assume=self._turtle)
        return (
            len(rows) == 4
            and {row["x"] for row in rows if float(row["p"]) == 1} == self._books
            and all(row["x"].startswith(self._shelf) and "name" not in row for row in rows)
        )

    async def why(self):
        statement = dict(zip("spo", self._likes[0], strict=True))
        assumed, plain = await self._ask("/why", **statement), await self._load.fetch("GET", "/why", params=statement)
        return (assumed["status"], assumed["probability"], plain["status"]) == ("assumed", 1, "none")

    async def gaps(self):
        """While the axiom is away and the model has yet to learn that, what it entailed is a gap too."""
        triples = [row["triple"] for row in (await self._ask("/gaps", limit=3))["rows"]]
        liked = {o[1:-1] for _, p, o in triples if p == LIKES_IRI}
        is_near = all(s == self._iri and o[1:].startswith(self._shelf) for s, _, o in triples)
        return is_near and bool(liked) and liked.isdisjoint(self._books)

    async def audit(self):
        """It judges the assumed triples and no others."""
        page = await self._ask("/audit")
        return page["assumed"] == 4 and all(row["triple"][0] == self._iri for row in page["rows"])

    async def _ask(self, path, **parameters):
        return await self._load.fetch("POST", path, data={"assume": self._turtle, "model": "readers", **parameters})


def kinds():
    """As the soak run's mix has them, with their weights."""

    def kind(method):
        def ask(load, draw):
            return method(Phantom(load, draw))

        ask.__name__ = f"if {method.__name__}"
        return ask

    return {kind(Phantom.query): 12, kind(Phantom.why): 3, kind(Phantom.gaps): 3, kind(Phantom.audit): 3}
