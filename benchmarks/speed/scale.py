"""How learning grows with the store and with the population, over a real Oxigraph server."""

import math
import os
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
import synthetic
from bench import Client

from support.endpoint import endpoint
from withprob.app.engine import Engine
from withprob.app.settings import Settings

NAME, ASKED, DEPTH = "friends", 200, 500


def learn_command(source, models, *flags, python=sys.executable):
    shutil.rmtree(models, ignore_errors=True)
    return [Path(python).with_name("withprob"), "learn", source, "--models", models, *flags]


def measured(command, output=subprocess.DEVNULL):
    """Seconds, and the peak memory in gigabytes."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def learn(store, python=sys.executable):
    definition = "--name", NAME, "--key", synthetic.DEFINITION["key"], "--predict", *synthetic.DEFINITION["predict"]
    return measured(learn_command(store.url, store.folder / "models", *definition, python=python))


def unrelated_triples(bench):
    members, seconds = 10_000, []
    for unrelated in (10 * members * synthetic.FACTS_PER_MEMBER, 0):
        with bench.oxigraph(
            f"unrelated-{unrelated}", partial(synthetic.write, members=members, unrelated=unrelated)
        ) as store:
            seconds.append(learn(store)[0])
    bench.report("learning beside ten times as many unrelated triples / without", *seconds, "s", at_most=1.3)


def population(bench):
    small, large = (_one_population(bench, members) for members in (bench.members // 10, bench.members))
    bench.report("learning and applying, large / small", large[0], small[0], "s", at_most=12)
    bench.report("peak memory, large / allowed", large[1], 5, "GB", at_most=1)
    bench.report("top 10 estimates, large / small", large[2], small[2], "ms", at_most=2)
    bench.report(f"NDCG@{DEPTH}, large / small", large[3], small[3], "", at_least=0.85)
    if bench.baseline:
        with bench.oxigraph(f"members-{bench.members}", partial(synthetic.write, members=bench.members)) as store:
            before = learn(store, bench.baseline)
        bench.report("learning the large one, today / baseline", large[0], before[0], "s", at_most=1)
        bench.report("its peak memory, today / baseline", large[1], before[1], "GB", at_most=1)


def _one_population(bench, members):
    with bench.oxigraph(f"members-{members}", partial(synthetic.write, members=members)) as store:
        seconds, gigabytes = learn(store)
        print(f"{members:,} members: learned in {seconds:.0f} s and {gigabytes:.1f} GB", flush=True)
        sample, draw = _sample(store), random.Random(0)
        inside = draw.sample(sorted(sample), ASKED)
        outside = draw.sample([number for number in range(members) if number not in sample], ASKED)
        with endpoint(store.folder, store.url) as server:
            gains = [mean(_gain(server, number, members) for number in numbers) for numbers in (inside, outside)]
            for where, gain in zip(("inside", "outside"), gains, strict=True):
                print(f"  NDCG@{DEPTH} of a hidden friend, members {where} the sample: {gain:.3f}", flush=True)
            client = Client(f"{server.url}/sparql")
            top = median(client.milliseconds(_best(number, 10)) for number in outside)
            return seconds, gigabytes, top, mean(gains)


def _sample(store):
    registry = Engine([store.url], Settings(models=store.folder / "models")).registry
    learned = registry.load(NAME, registry.repository.record(NAME).current).learned
    return {int(term.rpartition("/m")[2][:-1]) for term in learned.nodes.take(np.asarray(learned.evidence.sample))}


def _best(number, count):
    return f"{synthetic.PREFIX}SELECT ?x ?p {{ :m{number} :knows ?x WITH PROB ?p FILTER(?p < 1) }} LIMIT {count}"


def _gain(server, number, members):
    """The hidden friend is nearly always outside the sample. Ties share their mean rank."""
    scores = {row["x"]: float(row["p"]) for row in server.select(_best(number, DEPTH))}
    if (mine := scores.get(synthetic.member(number, members)[1])) is None or mine == min(scores.values()):
        return 0
    rank = sum(score > mine for score in scores.values()) + (sum(score == mine for score in scores.values()) + 1) / 2
    return 1 / math.log2(1 + rank)
