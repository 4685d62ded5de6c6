"""Is following a change as good as scoring everything again?

    python benchmarks/changes.py FILE CLASS     # such as the films, and <http://example.org/films/Film>

Some members of the class, and some links, are held out of the file, and a model is learned. Fifty refreshes then each
add 50 of those links and delete 50 others, and each property's top 100 are compared with a refresh that scores every
pair. Last, each held-out entity is asked for a hidden value: first as an assumed record, and then as a stored one.
"""

import argparse
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from withprob.app import connect
from withprob.app.rdf.vocabulary import RDF_TYPE
from withprob.app.stores import read_triples

CHANGED, TOP, CLOSE = 100, 100, 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("kind", metavar="CLASS")
    parser.add_argument("--refreshes", type=int, default=50)
    parser.add_argument("--entities", type=int, default=300)
    arguments, rng = parser.parse_args(), random.Random(0)
    triples = set(read_triples([arguments.file], ()))
    members = sorted(s for s, p, o in triples if (p, o) == (RDF_TYPE, arguments.kind))
    records = {entity: [] for entity in rng.sample(members, arguments.entities)}
    for triple in sorted(each for each in triples if not records.keys().isdisjoint(each[::2])):
        triples.remove(triple)
        for end in triple[::2] if not records.keys() >= {*triple[::2]} else ():
            records.get(end, []).append(triple)
    links = sorted(each for each in triples if each[2].startswith("<") and "//www.w3.org/" not in each[1])
    changes = rng.sample(links, arguments.refreshes * CHANGED)
    triples -= {*changes[::2]}

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "graph.nt")
        file.write_text(text_of(triples))
        with connect(file, models=Path(folder, "models"), timeout=3600) as graph:

            def refresh(added=(), deleted=()):
                triples.difference_update(deleted)
                triples.update(added)
                file.write_text(text_of(triples))
                assert graph.refresh("default")["refreshed"], "It was learned again."

            learned = {each["property"] for each in graph.learn("default")["properties"] if each["learned"]}
            properties = sorted(learned & {link[1] for link in links})
            for start in range(0, len(changes), CHANGED):
                refresh(changes[start : start + CHANGED : 2], changes[start + 1 : start + CHANGED : 2])
            followed = {name: estimates(graph, name, 20 * TOP) for name in properties}
            graph.decide(false=[("<urn:example:a>", properties[0], "<urn:example:b>")])  # a verdict has all scored
            refresh()
            fewest = min(compare(graph, name, own) for name, own in followed.items())

            questions = [
                (entity, hidden, [each for each in record if each != hidden])
                for entity, record in records.items()
                if (choices := sorted({each[1] for each in record} & {*properties}))
                for name in [rng.choice(choices)]
                for hidden in [rng.choice([each for each in record if each[1] == name])]
            ]
            assumed = [reciprocal_rank(graph, entity, hidden, text_of(rest)) for entity, hidden, rest in questions]
            refresh([triple for *_, rest in questions for triple in rest])
            stored = [reciprocal_rank(graph, entity, hidden) for entity, hidden, _ in questions]

    by_property = defaultdict(list)
    for (_, hidden, _), *ranks in zip(questions, assumed, stored, strict=True):
        by_property[hidden[1]].append(ranks)
    for name, ranks in sorted(by_property.items()):
        print(f"{name}: MRR {fmean(a for a, _ in ranks):.3f} assumed, {fmean(s for _, s in ranks):.3f} stored")
    ratio = fmean(assumed) / fmean(stored)
    print(f"MRR of {len(stored)} entities, assumed / stored: {fmean(assumed):.3f} / {fmean(stored):.3f} = {ratio:.2f}")
    print(f"Fewest of a top {TOP} within {CLOSE}: {fewest}")
    return 0 if ratio >= 0.95 and fewest >= 95 else 1


def text_of(triples):
    return "".join(f"{s} {p} {o} .\n" for s, p, o in sorted(triples))


def estimates(graph, property, limit, pairs=()):
    """The likeliest first."""
    values = f"VALUES (?s ?o) {{ {' '.join(f'({s} {o})' for s, o in pairs)} }}" if pairs else ""
    query = f"SELECT ?s ?o ?p {{ {values} ?s {property} ?o WITH PROB ?p FILTER(?p < 1) }} LIMIT {limit}"
    return {(s.n3(), o.n3()): float(p) for s, o, p in graph.query(query)}


def compare(graph, property, followed):
    """How many of the top are close: of the one that was followed, or of today's if that has fewer."""
    theirs = list(followed)[:TOP]
    again, own = estimates(graph, property, TOP, theirs), estimates(graph, property, TOP)
    counts = [
        TOP - sum(abs(p - other.get(pair, 0)) > CLOSE for pair, p in top.items())
        for top, other in (({pair: followed[pair] for pair in theirs}, again), (own, followed))
    ]
    print(f"{property}: {counts[0]} of the top after the refreshes, and {counts[1]} of that after scoring everything")
    return min(counts)


def reciprocal_rank(graph, entity, hidden, assume=None):
    subject, property, object = hidden
    pattern, answer = (f"{entity} {property} ?x", object) if subject == entity else (f"?x {property} {entity}", subject)
    rows = graph.query(f"SELECT ?x {{ {pattern} WITH PROB ?p FILTER(?p < 1) }} LIMIT 1000", assume=assume)
    return next((1 / rank for rank, (value,) in enumerate(rows, 1) if value.n3() == answer), 0)


if __name__ == "__main__":
    sys.exit(main())
