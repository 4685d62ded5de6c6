"""The part of the soak run in which the store is written to behind the server's back, and its referee.

Readers come and go, single facts are deleted, and an axiom is taken away and put back. The readers have nothing to do
with the people of the other part, whose estimates must stay as they are.
"""

import asyncio
import itertools
import math
import random
import re
import time

import httpx

EX = "http://example.org/"
DEFINITION = {"predict": [f"<{EX}likes>"]}
"""Of every entity, so that the model keeps a mirror of the store."""
READERS, SHELVES, BOOKS, LIKES = 600, 25, 10, 4
"""With fewer books, every refresh would score all pairs."""
LIKES_IRI = f"<{EX}likes>"
AXIOM = f"{LIKES_IRI} <http://www.w3.org/2000/01/rdf-schema#subPropertyOf> <{EX}hasRead> ."
WRITE_SECONDS, AXIOM_EVERY = 2, 20
ALLOWED = {"axiom": 15, "newcomer": 60, "disk": 120}
"""Seconds for which an answer may rest on a deleted axiom or lack a new reader, and a file may hold an erased one."""
_READER_OR_NAME = re.compile(rb"<http://example\.org/r\d+>|surname[a-z]{6}")


def reader(number):
    return f"<{EX}r{number}>"


def name(number):
    """One word, so that it would show in a model's vocabulary too."""
    return "surname" + f"{number:06}".translate(str.maketrans("0123456789", "bcdfghklmn"))


def likes(number):
    """One reader in twenty lacks a book, so that there are gaps to list before any fact is deleted."""
    books = random.Random(number).sample(range(BOOKS), LIKES - (number % 20 == 19))
    return [(reader(number), LIKES_IRI, f"<{EX}book{number % SHELVES}-{book}>") for book in books]


def facts(number):
    own = [(reader(number), "a", f"<{EX}Reader>"), (reader(number), f"<{EX}name>", f'"{name(number)}"')]
    return " ".join(" ".join(triple) + " ." for triple in [*own, *likes(number)])


def first_facts():
    return "\n".join([AXIOM, *map(facts, range(READERS))])


class Referee:
    """It knows when the store confirmed each write. An answer is held to those from before it was asked for."""

    def __init__(self, store, outages):
        self._store = store
        self._added = dict.fromkeys(map(reader, range(READERS)), -math.inf)
        """The readers that are there, and are not being erased."""
        self._deleted = {}
        """Readers and triples."""
        self._axiom = True, -math.inf
        self._outages = outages
        """When each began and ended. No change can be seen while the store or the server is down, so that is no lag."""
        self.lags = dict.fromkeys(ALLOWED, 0.0)
        self.writes = 0

    async def write(self, end):
        for step in itertools.count():
            await asyncio.sleep(WRITE_SECONDS)
            if time.monotonic() > end:
                return
            self._added[reader(READERS + step)] = await self._update(f"INSERT DATA {{ {facts(READERS + step)} }}")
            del self._added[reader(step)]
            erased = await self._update(f"DELETE WHERE {{ {reader(step)} ?p ?o }}")
            self._deleted[reader(step)] = self._deleted[name(step)] = erased
            triple = likes(step + READERS // 2)[0]
            self._deleted[triple] = math.inf  # it is under way
            self._deleted[triple] = await self._update(f"DELETE DATA {{ {' '.join(triple)} }}")
            if step % AXIOM_EVERY == AXIOM_EVERY // 4:
                holds = not self._axiom[0]
                self._axiom = holds, math.inf
                self._axiom = holds, await self._update(f"{'INSERT' if holds else 'DELETE'} DATA {{ {AXIOM} }}")

    async def readers(self, load, draw):
        """No erased reader is named, and every other one is, as a fact or an estimate."""
        asked, book = time.monotonic(), likes(draw.randrange(READERS))[0][2]
        named = {f"<{row['who']}>" for row in await load.select(f"SELECT ?who {{ ?who :likes {book} WITH PROB ?p }}")}
        # A deleted fact becomes an estimate by the same refresh that a new reader waits for.
        lacking = [self._deleted.get((who, LIKES_IRI, book), self._added[who]) for who in self._added.keys() - named]
        return self._is_in_time("newcomer", min(lacking, default=math.inf), asked) and self._exist(named, asked)

    async def reasons(self, load, draw):
        """No erased reader is cited, and no deleted fact."""
        who = draw.choice(list(self._added))
        for row in await load.select(f"SELECT ?x {{ {who} :likes ?x WITH PROB ?p FILTER(?p < 1) }} LIMIT 1"):
            asked, why = (
                time.monotonic(),
                await load.fetch("GET", "/why", params={"s": who, "p": LIKES_IRI, "o": f"<{row['x']}>"}),
            )
            cited = [tuple(fact) for reason in why["reasons"] for fact in reason["facts"]]
            return self._exist([*cited, *itertools.chain(*cited)], asked)
        return True

    async def gaps(self, load, draw):
        """No erased reader is listed or cited."""
        asked, page = time.monotonic(), await load.fetch("GET", "/gaps", params={"model": "readers", "limit": 5})
        cited = [tuple(fact) for row in page["rows"] for reason in row["reasons"] for fact in reason["facts"]]
        named = itertools.chain(*cited, *(row["triple"] for row in page["rows"]))
        return len(page["rows"]) == 5 and self._exist([*cited, *named], asked)

    async def axiom(self, load, draw):
        asked = time.monotonic()
        rows = await load.select("SELECT * { ?who :hasRead ?book } LIMIT 1", infer="true")
        holds, since = self._axiom
        return bool(rows) == holds or self._is_in_time("axiom", since, asked)

    def on_disk(self, content, read):
        """How many erased readers and names the models' files held at that moment, and whether that was in time."""
        found = (self._deleted.get(term.decode(), math.inf) for term in set(_READER_OR_NAME.findall(content)))
        held = [moment for moment in found if moment < read]
        return len(held), not held or self._is_in_time("disk", min(held), read)

    def _exist(self, things, moment):
        return all(self._deleted.get(thing, math.inf) > moment for thing in things)

    def _is_in_time(self, kind, written, asked):
        down = sum(max(0, min(end, asked) - max(start, written)) for start, end in self._outages)
        lag = asked - written - down
        self.lags[kind] = max(self.lags[kind], lag)
        return lag <= ALLOWED[kind]

    async def _update(self, text):
        """Returns when the store had confirmed it."""
        while True:
            try:
                await asyncio.to_thread(self._store.update, text)
            except httpx.TransportError:
                await asyncio.sleep(0.2)
            else:
                self.writes += 1
                return time.monotonic()
