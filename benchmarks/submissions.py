"""The audit of assumed records, against the ordinary audit of the graph that has them.

    python benchmarks/submissions.py ../shared/data/films.ttl.gz Film

Some entities of the class are held out with all their triples. Most get one planted error, and the others stay clean.
Each is submitted by itself. Last, stored records are submitted again under a new IRI, with a slip in their texts and a
quarter of their links left out.
"""

import argparse
import gzip
import random
import statistics
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path

import pyoxigraph as ox

from withprob.app import Page, connect

TYPE, XSD = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>", "http://www.w3.org/2001/XMLSchema#"
ERRORS = ("link", "class", "number", "datatype", "property", "iri", "second value", "lack")
LEVELS = (0.05, 0.5)


def read(path):
    files = sorted(each for each in path.iterdir() if "." in each.name) if path.is_dir() else [path]
    text = b"\n".join((gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes()) for file in files)
    blanks = defaultdict(lambda: f"_:b{len(blanks)}")  # the parser's labels are random
    quads = ox.parse(text, ox.RdfFormat.TURTLE, lenient=True)
    return sorted({tuple(blanks[t] if t[0] == "_" else t for t in map(str, quad.triple)) for quad in quads})


def turtle(triples):
    return "".join(f"{s} {p} {o} .\n" for s, p, o in triples)


def slip(term, draw):
    """Without one of its last letters."""
    end = term.rfind('"') if term[0] == '"' else len(term) - 1
    at = end - draw.randint(2, 3)
    return term if "\\" in term[at - 1 :] else term[:at] + term[at + 1 :]


def plant(error, entity, record, values, draw):
    """The record with the error, and the triple that is wrong or lacking. None if the record has no place for it."""
    own = [each for each in record if each[0] == entity and each[1] != TYPE and each[2][0] != "_"]
    links, numbers = [each for each in own if each[2][0] == "<"], [each for each in own if XSD in each[2]]
    fitting = {"number": numbers, "datatype": numbers, "second value": numbers, "property": own, "lack": own}
    if not (fitting := fitting.get(error, links)):
        return None
    s, p, o = old = draw.choice(fitting)
    others = [each for name, own in sorted(values.items()) if name not in (p, TYPE) for each in own if each[0] == "<"]
    if error == "lack":
        return [each for each in record if each[:2] != (s, p)], (s, p, None)
    if error == "number":  # a digit too many, or a year's second digit
        o = f'"{o[1]}{(int(o[2]) + 5) % 10}{o[3:]}' if "date" in o else f'"{o[1]}0{o[1:]}'
    elif error in ("link", "second value", "class"):
        o = draw.choice(sorted(set(others) - set(values[p])) if error == "class" else values[p])
    else:
        o = o[: o.rfind('"') + 1] if error == "datatype" else slip(o, draw) if error == "iri" else o
    new = s, slip(p, draw) if error == "property" else p, o
    return None if new in record else ([*(each for each in record if each != old or error == "second value"), new], new)


def doubts_in(page):
    found = {tuple(term.n3() for term in row.triple): row.doubt for row in page}
    return found | {(each.entity.n3(), each.property.n3(), None): each.doubt for each in page.lacking}


def doubt_in(found, triple):
    """Literals are compared by their text, since a list gives them in canonical form."""
    ends = lambda each: (*each[:2], each[2] and each[2].partition("^^")[0])  # noqa: E731
    return max((doubt for each, doubt in found.items() if ends(each) == ends(triple)), default=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path, help="Turtle, or a folder of it")
    parser.add_argument("kind", help="the end of the class's IRI")
    parser.add_argument("--each", type=int, default=5, help="records for each error; four times as many stay clean")
    parser.add_argument("--folder", type=Path, help="keeps the models for another run")
    parser.add_argument("--show", action="store_true", help="print what is said of the clean records")
    arguments, draw = parser.parse_args(), random.Random(0)
    folder = arguments.folder or Path(tempfile.mkdtemp())
    folder.mkdir(exist_ok=True)
    warnings.filterwarnings("ignore", "Serializing weird")  # rdflib, on a planted error

    triples, about, values = read(arguments.graph), defaultdict(list), defaultdict(list)
    for triple in triples:
        values[triple[1]].append(triple[2])
        for end in {triple[0], triple[2]}:
            about[end].append(triple)
    entities = [s for s, p, o in triples if p == TYPE and o.endswith(f"{arguments.kind}>") and s[0] == "<"]
    for entity in entities:  # a record has its blank nodes
        nodes = [end for each in about[entity] for end in each if end[0] == "_"]
        about[entity] = sorted({*about[entity], *(each for node in nodes for each in about[node])})
    draw.shuffle(entities)
    planted, clean, held = [], [], set()
    for error in (*ERRORS, *[None] * 4) * arguments.each:
        for entity in (each for each in entities if held.isdisjoint(about[each])):
            if made := plant(error, entity, about[entity], values, draw) if error else (about[entity], None):
                (planted if error else clean).append((error, *made))
                held.update(about[entity])
                break
    stored = [each for each in triples if each not in held]
    for name, own in (("without", stored), ("with", stored + [t for _, record, _ in planted + clean for t in record])):
        (folder / f"{name}.nt").write_text(turtle(own))

    with connect(folder / "with.nt", models=folder / "models", timeout=3600) as graph:
        ordinary = {}
        for row in graph.audit(limit=10_000):
            ordinary |= doubts_in(
                graph.audit(finding=row.finding.id, limit=10_000) if row.finding else Page([row], False, {}, [])
            )
    with connect(folder / "without.nt", models=folder / "models", timeout=3600) as graph:
        seconds = []

        def submit(record):
            start = time.process_time()
            page = graph.audit(assume=turtle(record), limit=1000)
            seconds.append(time.process_time() - start)
            return page

        print(f"{'error':14}  records  " + "  ".join(f"assumed, stored at {level}" for level in LEVELS))
        for error in ERRORS:
            cases = [(record, wrong) for kind, record, wrong in planted if kind == error]
            found = [(doubt_in(doubts_in(submit(record)), wrong), doubt_in(ordinary, wrong)) for record, wrong in cases]
            counts = ([sum(each[side] >= level - 0.01 for each in found) for side in (0, 1)] for level in LEVELS)
            print(f"{error:14}  {len(cases):7}  " + "  ".join(f"{one:7}, {other:14}" for one, other in counts))
            if arguments.show:
                print("   ", [(round(one, 2), round(other, 2)) for one, other in found])
        pages = [submit(record) for _, record, _ in clean]
        worst = [
            (max(doubts_in(page).values(), default=0), max(doubt_in(ordinary, each) for each in record))
            for page, (_, record, _) in zip(pages, clean, strict=True)
        ]
        counts = ([sum(each[side] >= level - 0.01 for each in worst) for side in (0, 1)] for level in LEVELS)
        print(f"{'none':14}  {len(clean):7}  " + "  ".join(f"{one:7}, {other:14}" for one, other in counts))
        print(f"Of these, {sum(page.clean for page in pages)} are called clean,", end=" ")
        print(f"and {sum(any(each.probability >= 0.5 for each in page.matches) for page in pages)} match at 0.5.")
        for page in pages if arguments.show else ():
            for row in page:
                print(
                    f"    {row.doubt:.3f}", *(page.labels.get(each, each) for each in row.triple), row.reasons[0].remark
                )
            for each in (*page.lacking, *page.matches, *page.notices):
                print("   ", str(each)[:400])

        again = [each for each in entities if held.isdisjoint(about[each])][: 4 * arguments.each]
        chances = []
        for entity in again:
            record = [
                [
                    f"{entity[:-1]}_2>" if term == entity else term
                    for term in (s, p, slip(o, draw) if o[-1] == '"' and len(o) > 12 else o)
                ]
                for s, p, o in about[entity]
                if o[0] == '"' or "_" in (s[0], o[0]) or draw.random() > 0.25
            ]
            chances.append(
                max((each.probability for each in submit(record).matches if each.entities[1].n3() == entity), default=0)
            )
        print(
            f"Of {len(again)} that are submitted again, {sum(each >= 0.5 for each in chances)} match at 0.5", end=", "
        )
        print(f"and {sum(map(bool, chances))} are listed. An audit took {statistics.median(seconds):.2f} CPU seconds.")


if __name__ == "__main__":
    main()
