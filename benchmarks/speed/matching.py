"""How finding duplicates grows with the entities, from a file to the last pair."""

import csv
import shutil
import sys
from pathlib import Path

from scale import measured

from support import lookalikes

QUERY = "SELECT * { ?a owl:sameAs ?b WITH PROB ?p FILTER(?p >= 0.5 && STR(?a) < STR(?b)) }"
PEOPLE_AND_TOWNS_PER_FAMILY = 5.25


def one_source(entities):
    """Families in which one person in twenty is entered twice."""
    records = lookalikes.families(round(0.95 * entities / PEOPLE_AND_TOWNS_PER_FAMILY))
    records, pairs = lookalikes.with_duplicates(records, entities // 20)
    return lookalikes.triples(records), {(lookalikes.iri(one), lookalikes.iri(other)) for one, other in pairs}


def two_sources(entities):
    """The same families in two vocabularies."""
    records = lookalikes.families(round(entities / 2 / PEOPLE_AND_TOWNS_PER_FAMILY))
    triples = lookalikes.triples(records) + lookalikes.triples(lookalikes.entered_again(records), "b", str.upper)
    return triples, {(lookalikes.iri(key), lookalikes.iri(key, "b")) for key in records}


def entities(bench):
    for make in (one_source, two_sources):
        small, large = (_matched(bench.folder, make, size) for size in (bench.members // 10, bench.members))
        bench.report(f"{make.__name__}: matching, large / small", large[0], small[0], "s", at_most=15)
        bench.report(f"{make.__name__}: peak memory, large / allowed", large[1], 6, "GB", at_most=1)


def _matched(folder, make, size):
    data, answer, models = (folder / f"matching{ending}" for ending in (".nt", ".csv", "-models"))
    triples, truth = make(size)
    with data.open("w") as file:
        file.writelines(f"{s} {p} {o} .\n" for s, p, o in triples)
    count = len(triples)
    del triples
    shutil.rmtree(models, ignore_errors=True)
    command = [Path(sys.executable).with_name("withprob"), "query", data, "-q", QUERY, "--models", models]
    with answer.open("w") as output:
        seconds, gigabytes = measured([*command, "--format", "csv", "--timeout", "600"], output)
    with answer.open() as rows:
        found = {(f"<{row['a']}>", f"<{row['b']}>") for row in csv.DictReader(rows)}
    f1 = 2 * len(found & truth) / (len(found) + len(truth))
    print(f"{size:,} entities, {count:,} triples: {seconds:.0f} s, {gigabytes:.1f} GB, F1 {f1:.3f}", flush=True)
    return seconds, gigabytes
