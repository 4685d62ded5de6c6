"""How well are an ontology's existential restrictions predicted?

    python benchmarks/ontologies.py FILE...

A tenth of the restrictions `C rdfs:subClassOf [ owl:onProperty P ; owl:someValuesFrom D ]` are taken out, and the
default model is learned from the rest. For each, D is ranked among the fillers of C and P that are not stated in the
whole ontology, by the model and by how often each is a filler of P. Ties share their mean rank, and a filler with no
estimate scores 0. A restriction that the rest still entails is no estimate, so it is not asked about.
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from pathlib import Path
from statistics import mean

from withprob.app import connect
from withprob.app.rdf.terms import Triple, is_iri
from withprob.app.rdf.vocabulary import ON_PROPERTY, SOME_VALUES_FROM, SUBCLASS
from withprob.app.reasoning.digraph import Digraph
from withprob.app.stores import read_triples
from withprob.models.data.syntax import local_name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    triples = read_triples(arguments.files, ())
    nodes = restrictions(triples)
    hidden = set(random.Random(arguments.seed).sample(sorted(nodes), len(nodes) // 10))
    gone = {node for restriction in hidden for node in nodes[restriction]}
    kept = [triple for triple in triples if gone.isdisjoint(triple)]
    hierarchy, visible = Digraph((s, o) for s, p, o in kept if p == SUBCLASS), nodes.keys() - hidden

    scores = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "kept.nt")).write_text("".join(f"{s} {p} {o} .\n" for s, p, o in kept), "utf-8")
        with connect(file, models=Path(folder, "models"), timeout=600) as graph:
            for kind, property, filler in sorted(hidden):
                above = hierarchy.above([kind])
                if filler in hierarchy.above(o for s, p, o in visible if p == property and s in above):
                    continue
                pattern = f"{kind} {SUBCLASS} [ {ON_PROPERTY} {property} ; {SOME_VALUES_FROM} ?o ]"
                rows = graph.query(f"SELECT ?o ?p {{ {{ {pattern} }} WITH PROB ?p FILTER(?p < 1) }}")
                stated = {o for s, p, o in nodes if (s, p) == (kind, property)}
                estimates = {o.n3(): float(p) for o, p in rows}
                uses = Counter(o for _, p, o in visible if p == property)
                both = [reciprocal_rank(each, filler, stated) for each in (estimates, uses)]
                scores[local_name(property)].append(both)

    scores["all"] = [both for own in scores.values() for both in own]
    print(f"{len(hidden):,} of {len(nodes):,} restrictions are hidden.\n{'':24}asked     MRR  popularity")
    for name, own in scores.items():
        model, popularity = map(mean, zip(*own, strict=True))
        print(f"{name:<24}{len(own):>5,}{model:>8.3f}{popularity:>12.3f}")


def restrictions(triples: list[Triple]) -> dict[Triple, list[str]]:
    """The blank nodes that state each (C, P, D)."""
    properties, fillers = ({s: o for s, p, o in triples if p == each} for each in (ON_PROPERTY, SOME_VALUES_FROM))
    found = defaultdict(list)
    for kind, p, node in triples:
        if p == SUBCLASS and node in properties and node in fillers:
            found[kind, properties[node], fillers[node]].append(node)
    return {restriction: nodes for restriction, nodes in found.items() if all(map(is_iri, restriction))}


def reciprocal_rank(scores: Mapping[str, float], answer: str, stated: Set[str]) -> float:
    rivals, own = [score for value, score in scores.items() if value not in stated], scores.get(answer)
    return 1 / (1 + sum(score > own for score in rivals) + rivals.count(own) / 2) if own else 0


if __name__ == "__main__":
    main()
