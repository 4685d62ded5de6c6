"""Speed and scale, each figure beside its baseline from the same run.

python benchmarks/speed                      # everything
python benchmarks/speed top10 italy          # some of it
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

import assuming
import curation
import growth
import learning
import matching
import pages
import properties
import queries
import scale
import serving
from bench import Bench

MEASURES = {
    "forwarding": serving.forwarding,
    "top10": queries.top_ten,
    "assume": assuming.assumed_record,
    "italy": queries.italy,
    "pairs": queries.all_pairs,
    "merges": queries.large_merges,
    "growth": growth.growth,
    "stall": serving.stall,
    "workers": serving.workers,
    "restart": serving.restart,
    "help": serving.help_text,
    "first": learning.first_answer,
    "default": learning.default_model,
    "rules": learning.rules,
    "refresh": learning.refresh,
    "refresh10": learning.refresh_growth,
    "cluster": learning.cluster,
    "curation": curation.curation,
    "requests": pages.requests,
    "reasons": pages.reasons,
    "properties": properties.many_properties,
    "unrelated": scale.unrelated_triples,
    "population": scale.population,
    "matching": matching.entities,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data", help="the graphs")
    parser.add_argument("--keep", type=Path, help="a folder that keeps loaded stores and models for the next run")
    parser.add_argument("--members", type=int, default=1_000_000, help="of the larger synthetic population")
    parser.add_argument("--baseline", type=Path, metavar="PYTHON", help="of an environment with the release before")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - MEASURES.keys():
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        kept = (arguments.keep or Path(folder)).absolute()
        bench = Bench(arguments.data, kept, arguments.members, arguments.baseline and arguments.baseline.absolute())
        bench.folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.measures or MEASURES:
            print(f"\n## {name}", flush=True)
            MEASURES[name](bench)
    return 1 if bench.missed else 0


if __name__ == "__main__":  # a cluster's processes import this file
    sys.exit(main())
