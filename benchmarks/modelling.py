"""Does it matter how a graph is modelled?

    python benchmarks/modelling.py TRAIN TEST

The links of TRAIN are written in four ways, and the default model is learned from each. Every link of TEST is then
asked for in the pattern of that way, and ranked among the subject's estimates, less its other links in TEST.
The time is that of loading and learning, as a ratio to the direct links.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

from withprob.app import connect
from withprob.app.stores import read_triples

EX, WIKIBASE = "http://example.org/", "http://wikiba.se/ontology#"
RANKED = 500
WAYS = {
    "direct links": ("{s} <{ex}P{p}> {o}", ""),
    "blank events": ("{s} <{ex}event> [ a <{ex}Event{p}> ; <{ex}with> {o} ]", ""),
    "named events": ("{node} a <{ex}Event{p}> ; <{ex}who> {s} ; <{ex}whom> {o}", ""),
    "statements": (
        "{s} <{ex}prop/P{p}> {node} . {node} <{ex}prop/statement/P{p}> {o}",
        f"; a <{WIKIBASE}Statement>, <{WIKIBASE}BestRank> ; <{WIKIBASE}rank> <{WIKIBASE}NormalRank>",
    ),
}
"""The pattern of one link, and what the data says besides."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    arguments = parser.parse_args()
    train, test = (sorted(read_triples([file], ())) for file in (arguments.train, arguments.test))
    numbers = {name: number for number, name in enumerate(sorted({p for _, p, _ in (*train, *test)}), 1)}
    answers = defaultdict(set)
    for s, p, o in test:
        answers[s, numbers[p]].add(o[1:-1])

    print(f"{'':14}   MRR  seconds  ratio")
    times = []
    for way in arguments.ways:
        pattern, more = WAYS[way]
        with tempfile.TemporaryDirectory() as folder:
            links = (
                pattern.format(s=s, p=numbers[p], o=o, ex=EX, node=f"<{EX}node{n}>")
                for n, (s, p, o) in enumerate(train)
            )
            Path(folder, "data.ttl").write_text("".join(f"{link} {more} .\n" for link in links), "utf-8")
            started = time.perf_counter()
            with connect(Path(folder, "data.ttl"), models=Path(folder, "models"), timeout=600) as graph:
                graph.learn("default")
                times.append(time.perf_counter() - started)
                reciprocals = []
                for (s, p), wanted in answers.items():
                    asked = pattern.format(s=s, p=p, o="?o", ex=EX, node="?node")
                    rows = graph.query(f"SELECT ?o {{ {{ {asked} }} WITH PROB ?p FILTER(?p < 1) }} LIMIT {RANKED}").rows
                    places = [place for place, (value,) in enumerate(rows) if str(value) in wanted]
                    reciprocals += [1 / (place - earlier + 1) for earlier, place in enumerate(places)]
                    reciprocals += [0] * (len(wanted) - len(places))
        print(f"{way:14}{mean(reciprocals):6.3f}{times[-1]:9.1f}{times[-1] / times[0]:7.2f}", flush=True)


if __name__ == "__main__":
    main()
