"""The matcher behind `owl:sameAs` against Splink, on graphs whose true pairs are known. Neither sees a true pair.

Splink is no dependency of the project. Give it an environment of its own:

    python -m venv ../splink && ../splink/bin/pip install splink==5.0.0 pyarrow
    python benchmarks/same_as.py ../shared/data/same-as --splink-python ../splink/bin/python

withprob gets the graph and no setting. Splink gets a cleaned table of the publications alone, and the steps of its
quickstart, with columns, comparisons and blocking rules chosen for each graph and not tuned on the true pairs.

F1 is that of the pairs at 0.5 or more. Found / expected is the number of true pairs among those at 0.1 or more, over
the sum of their probabilities. A pair counts if an end is in a true pair, or shares a class with one that is.

Each time is that of a new process, from its start until it has written the pairs, imports included. withprob's covers
parsing the graph, matching all its entities (authors and venues too), storing the matches in an empty folder, and the
query. Its first run after an install also compiles. Splink's covers loading the table, training, predicting and
clustering, but not making the table.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
CLAIMED, LISTED = 0.5, 0.1
QUERY = f"SELECT ?a ?b ?p {{ ?a owl:sameAs ?b WITH PROB ?p FILTER(?p >= {LISTED} && STR(?a) < STR(?b)) }}"
# What Splink's user has to say: how ACM's properties and venues are called in DBLP.
COLUMNS = {"headline": "title", "writer": "author", "date": "year", "appearedIn": "venue"}
VENUES = {
    "acm sigmod record": "sigmod record",
    "acm transactions on database systems tods": "acm trans database syst",
    "international conference on management of data": "sigmod conference",
    "the vldb journal the international journal on very large data bases": "vldb j",
    "very large data bases": "vldb",
}


def read(folder, share, seed):
    """The triples, the true pairs and the entities that are judged. Only `share` of the pairs keep both their ends."""
    with gzip.open(folder / "graph.nt.gz", "rt", encoding="utf-8") as lines:
        triples = [tuple(line.rstrip(" .\n").split(" ", 2)) for line in lines]
    with gzip.open(folder / "true-pairs.tsv.gz", "rt", encoding="utf-8") as lines:
        pairs = [line.split() for line in lines]
    judged = set().union(*pairs)
    classes = {o for s, p, o in triples if p == TYPE and s in judged}
    judged.update(s for s, p, o in triples if p == TYPE and o in classes)
    chance = random.Random(seed)
    gone = {chance.choice(pair) for pair in chance.sample(pairs, round((1 - share) * len(pairs)))}
    kept = [(s, p, o) for s, p, o in triples if s not in gone and o not in gone]
    return kept, {frozenset(pair) for pair in pairs if gone.isdisjoint(pair)}, judged


def table(triples):
    """A row for each publication: lower case, no punctuation, bare numbers, and surnames for authors."""
    from html import unescape

    from rdflib.util import from_n3

    fields = defaultdict(lambda: defaultdict(list))
    for s, p, o in triples:
        name = re.split("[/#]", p[:-1])[-1]
        text = o if o[0] == "<" else " ".join(re.findall(r"\w+", unescape(from_n3(o.split("^^<")[0])).lower()))
        fields[s][COLUMNS.get(name, name)].append(text)
    for entity, values in fields.items():
        if "title" not in values:
            continue
        row = {"unique_id": entity, "source_dataset": re.split("[/.]", entity)[2]}
        for name in ("title", "author", "venue", "publisher", "address"):
            row[name] = " ".join(fields[v]["label"][0] if v in fields else v for v in values[name]) or None
        for name, pattern in {"year": r"\d{4}", "pages": r"\d+", "volume": r"\d+"}.items():
            row[name] = next(iter(re.findall(pattern, " ".join(values[name]))), None)
        # An author with an IRI has a full name. In a citation's list, the longer words stand for the surnames.
        words = [
            w for v in values["author"] for w in (fields[v]["label"][0].split()[-1:] if v in fields else v.split())
        ]
        surnames = sorted({word for word in words if word != "and" and len(word) > 1})
        row["author"], row["surnames"] = " ".join(surnames) or None, surnames or None
        yield row | {"venue": VENUES.get(row["venue"], row["venue"])}


def run_withprob(path):
    from withprob.app import connect

    with connect(path, models=path.with_name("models"), timeout=3600) as graph:
        return {"withprob": [(a.n3(), b.n3(), p.value) for a, b, p in graph.query(QUERY)]}


def run_splink(path):
    import pyarrow
    import splink.comparison_library as cl
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    rows = json.loads(path.read_text())
    sources = sorted({row["source_dataset"] for row in rows})
    linking = len(sources) > 1

    def exact(column):
        return cl.ExactMatch(column).configure(term_frequency_adjustments=True)

    comparisons = [cl.JaroWinklerAtThresholds("title"), exact("year")]
    if linking:
        comparisons += [cl.ArrayIntersectAtSizes("surnames", [3, 2, 1]), exact("venue")]
    else:
        comparisons += [cl.JaroWinklerAtThresholds(column) for column in ("author", "venue", "publisher", "address")]
        comparisons += [exact("pages"), exact("volume")]
    settings = SettingsCreator(
        link_type="link_only" if linking else "dedupe_only",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=[
            block_on("substr(title, 1, 10)"),
            block_on("surnames", arrays_to_explode=["surnames"]),
            block_on("year", "venue"),
        ],
    )
    database, whole = DuckDBAPI(), pyarrow.Table.from_pylist(rows)
    parts = [whole.filter([row["source_dataset"] == source for row in rows]) for source in sources]
    linker = Linker([database.register(part) for part in parts], settings, log_level="WARNING")
    linker.training.estimate_probability_two_random_records_match([block_on("title", "author")], recall=0.7)
    # Splink warns that 1e8 pairs may be better. On these tables they give the same F1 within 0.001, more slowly.
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    # A session must block on the very column that is compared, for Splink to leave that comparison out of it.
    for column in ("title", "surnames" if linking else "author"):
        linker.training.estimate_parameters_using_expectation_maximisation(block_on(column))
    predicted = linker.inference.predict(threshold_match_probability=LISTED)
    if linking:
        name, clusters = "best links", linker.clustering.cluster_using_single_best_links(predicted, sources, CLAIMED)
    else:
        name, clusters = "clusters", linker.clustering.cluster_pairwise_predictions_at_threshold(predicted, CLAIMED)
    members = defaultdict(list)
    for row in clusters.as_record_list():
        members[row["cluster_id"]].append(row["unique_id"])
    return {
        "Splink": predicted.as_duckdbpyrelation().select("unique_id_l, unique_id_r, match_probability").fetchall(),
        f"Splink, {name}": [(*pair, None) for cluster in members.values() for pair in combinations(cluster, 2)],
    }


def report(python, path, truth, judged):
    """Has a new process match the file, and prints a line for each of its answers. Clusters have no probabilities."""
    before = os.times()
    output = subprocess.run([python, __file__, "--only", path], stdout=subprocess.PIPE, check=True).stdout
    _, _, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
    for name, rows in json.loads(output).items():
        pairs = {frozenset((a, b)): p for a, b, p in rows if a in judged or b in judged}
        claimed = {pair for pair, p in pairs.items() if p is None or p >= CLAIMED}
        right, expected = len(claimed & truth), sum(filter(None, pairs.values()))
        ratio = f"{len(pairs.keys() & truth) / expected:.2f}" if expected else "-"
        print(
            f"  {name:18}  F1 {2 * right / max(len(claimed) + len(truth), 1):.3f}  {right:6} right of {len(claimed):6}"
            f"  found / expected {ratio:4}  {wall:5.1f} s wall  {user + system:5.1f} s CPU",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path, help="has a folder for each graph, with graph.nt.gz and true-pairs.tsv.gz")
    parser.add_argument("--splink-python", help="a Python that has Splink; without it, withprob runs alone")
    parser.add_argument("--all", action="store_true", help="also run withprob on products and dbpedia-fr")
    parser.add_argument("--share", type=float, default=1, help="of the true pairs to keep; the others lose one end")
    parser.add_argument("--seed", type=int, default=0, help="chooses the pairs and the ends for --share")
    parser.add_argument("--only", action="store_true", help="match the graph or table at the path; print JSON")
    arguments = parser.parse_args()
    if arguments.only:
        print(json.dumps((run_splink if arguments.path.suffix == ".json" else run_withprob)(arguments.path)))
        return
    if not 0 <= arguments.share <= 1:
        parser.error("--share must be between 0 and 1")

    for name in ["papers", "citations"] + ["products", "dbpedia-fr"] * arguments.all:
        if name == "citations" and arguments.share < 1:
            print("citations: left out, since its pairs share their ends")
            continue
        triples, truth, judged = read(arguments.path / name, arguments.share, arguments.seed)
        print(f"{name}: {len(triples)} triples, {len(truth)} true pairs", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            graph, rows = Path(folder, "graph.nt"), Path(folder, "table.json")
            graph.write_text("".join(f"{s} {p} {o} .\n" for s, p, o in triples), encoding="utf-8")
            report(sys.executable, graph, truth, judged)
            if arguments.splink_python and name in ("papers", "citations"):
                rows.write_text(json.dumps(list(table(triples))))
                report(arguments.splink_python, rows, truth, judged)


if __name__ == "__main__":
    main()
