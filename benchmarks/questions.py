"""Do ten answers about groups bring the real gaps to the top of the list?

    python benchmarks/questions.py OLD NEW     # two releases of one graph

A model is learned from the old release. Its first question is answered from the new one, ten times over: yes if most of
the group's members that live on have a value there. The first 100 gaps that the new release can judge are counted
before and after, by the `Edits` of hindsight.py in the folder --checks.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from withprob.app import connect

JUDGED, LISTED = 100, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--checks", type=Path, default=Path("../shared/checks"))
    parser.add_argument("--questions", type=int, default=10)
    arguments = parser.parse_args()
    sys.path.append(str(arguments.checks))
    hindsight = importlib.import_module("hindsight")
    edits = hindsight.Edits(hindsight.load(arguments.old), hindsight.load(arguments.new))

    with (
        tempfile.TemporaryDirectory() as models,
        connect(arguments.old, models=models, timeout=3600) as old,
        connect(arguments.new, models=models, timeout=3600) as new,
    ):
        report("before", old, edits)
        for _ in range(arguments.questions):
            for question in old.gaps(limit=0, questions=1).questions:
                survivors = members(old, question) & edits.alive
                filled = survivors & holders(new, question.rule)
                is_yes = 2 * len(filled) > len(survivors)
                old.answer(**{"yes" if is_yes else "no": question.id})
                print(f"{'yes' if is_yes else 'no':3} {len(filled):4} of {len(survivors):<4} {question.text}")
        report("after", old, edits)


def holders(graph, trait):
    """The entities that have a value of the property, or the very one that the trait names."""
    value = trait["value"] if trait.get("value") and trait["comparison"] == "=" else "?value"
    ends = (value, "?entity") if trait["flipped"] else ("?entity", value)
    query = f"SELECT DISTINCT ?entity {{ {ends[0]} {trait['property']} {ends[1]} FILTER(isIRI(?entity)) }}"
    return {entity.n3() for (entity,) in graph.query(query, infer=True)}


def members(graph, question):
    """Those whose own list of gaps has the question."""

    def is_asked(entity):
        page = graph.gaps(entity=entity, predict=question.rule["property"], limit=0, questions=LISTED)
        return any(each.id == question.id for each in page.questions)

    return set(filter(is_asked, holders(graph, question.rule["scope"]) - holders(graph, question.rule)))


def report(name, graph, edits):
    rows = [
        (edits.of_gap(tuple(term.n3() for term in gap.triple)), gap.probability) for gap in graph.gaps(limit=LISTED)
    ]
    judged = [row for row in rows if row[0] != "-"][:JUDGED]
    added, stated = sum(verdict == "added" for verdict, _ in judged), sum(probability for _, probability in judged)
    print(f"{name}: {added} of the first {len(judged)} gaps were added, {stated:.0f} stated")


if __name__ == "__main__":
    main()
