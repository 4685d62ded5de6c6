"""What it costs to ask about a record that is not stored, beside the same question about a stored one."""

import random
from statistics import median

import pyoxigraph as ox
from bench import LABEL, Client, milliseconds
from queries import FILMS, MARK

_REQUESTS, _WARM_UP = 110, 10


def assumed_record(bench):
    """Each request has a record that no other has: a real film's triples, in and out, under a new IRI."""
    store = bench.in_memory("films")
    films = sorted((row[0] for row in store.query(f"{FILMS}SELECT DISTINCT ?film {{ ?x :actsIn ?film }}")), key=str)

    def top_ten(film):
        return f"{FILMS}SELECT * {{ ?x :actsIn {film} {MARK} . ?x {LABEL} ?label FILTER(?p < 1) }} LIMIT 10"

    with bench.serving("films") as server:
        client, pairs = Client(f"{server.url}/sparql"), []
        for number, film in enumerate(random.Random(0).sample(films, _REQUESTS)):
            new = ox.NamedNode(f"http://example.org/films/submitted/{number}")
            record = [f"{new} {p} {o} ." for _, p, o, _ in store.quads_for_pattern(film, None, None)]
            record += [f"{s} {p} {new} ." for s, p, _, _ in store.quads_for_pattern(None, None, film)]
            assumed = milliseconds(client.body, top_ten(new), {"assume": "\n".join(record)})
            pairs.append((assumed, client.milliseconds(top_ten(film))))
        assert client.body(top_ten(new), {"assume": "\n".join(record)}).count(b'"label"') > 10
    bench.report("top 10, assumed / stored", *map(median, zip(*pairs[_WARM_UP:], strict=True)), "ms", at_most=20)
