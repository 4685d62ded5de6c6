"""What users wait for: the first answer, the whole default model, a refresh, and learning on a cluster."""

import gzip
import os
import random
import shutil
import subprocess
import sys
import time
from functools import partial

import pyoxigraph as ox
import synthetic
from bench import Client

from support.endpoint import AUTHORISED, endpoint
from support.servers import oxigraph

GRAPHS = {"films": "films.ttl.gz", "CoDEx-S": "codex-s/train.nt.gz", "Last.fm": "lastfm.ttl.gz"}
FILMS = "http://example.org/films/"
CHANGED = 100
AS_MANY_AS_FILMS = 6_800
"""Synthetic members, who have as many triples as the films."""


def first_answer(bench):
    """From the start of `withprob serve` in an empty folder, so the loading of the file counts too."""
    actor = next(iter(bench.in_memory("films").quads_for_pattern(None, ox.NamedNode(f"{FILMS}actsIn"), None))).subject
    query = f"SELECT * {{ {actor} <{FILMS}actsIn> ?x WITH PROB ?p FILTER(?p < 1) }} LIMIT 10"

    def seconds(python, **environment):
        folder, start = _emptied(bench.folder / "first"), time.perf_counter()
        with endpoint(
            folder, bench.data / GRAPHS["films"], "--timeout", 900, python=python, environment=environment
        ) as server:
            assert Client(f"{server.url}/sparql").body(query).count(b'"x') > 10
            return time.perf_counter() - start

    kernels = str(_emptied(bench.folder / "kernels"))
    compiling, compiled = (seconds(sys.executable, NUMBA_CACHE_DIR=kernels) for _ in range(2))
    print(f"first answer: {compiled:.1f} s; {compiling:.1f} s when the learner's loops have never been compiled")
    if bench.baseline:
        _compile(bench, bench.baseline)
        bench.report("first answer / the release before", compiled, seconds(bench.baseline), "s", at_most=1)


def default_model(bench):
    """`withprob learn`, with the file loaded beforehand."""
    pythons = list(filter(None, (sys.executable, bench.baseline)))
    for python in pythons:
        _compile(bench, python)
    for name, file in GRAPHS.items():
        seconds = []
        for python in pythons:
            source = bench.data / file, "--models", _emptied(bench.folder / "default")
            _withprob(python, "query", *source, "-q", "ASK {}")
            seconds.append(_withprob(python, "learn", *source, "--name", "default"))
        if bench.baseline:
            bench.report(f"default model on {name} / the release before", *seconds, "s", at_most=1)
        else:
            print(f"default model on {name}: {seconds[0]:.1f} s", flush=True)


def rules(bench):
    """`withprob rules` beside `withprob learn`, with the file loaded beforehand."""
    _compile(bench)
    for name in ("films", "Last.fm"):
        source = bench.data / GRAPHS[name], "--models", _emptied(bench.folder / "rules")
        _withprob(sys.executable, "query", *source, "-q", "ASK {}")
        seconds = [_withprob(sys.executable, *command, *source) for command in (["rules"], ["learn", "--name=default"])]
        bench.report(f"rules of {name} / its default model", *seconds, "s", at_most=0.5)


def refresh(bench):
    """From a server's order to its new version, after half of the changed facts were deleted and half added."""
    _compile(bench)
    folder = _emptied(bench.folder / "refresh")
    (folder / "films.ttl").write_bytes(gzip.decompress((bench.data / GRAPHS["films"]).read_bytes()))
    links = sorted(
        f"{quad.triple} ."
        for quad in bench.in_memory("films")
        if quad.predicate.value.startswith(FILMS) and isinstance(quad.object, ox.NamedNode)
    )
    partly, full = _refresh_and_learn(folder / "films.ttl", links, {})
    bench.report(f"refresh after {CHANGED} changed facts / full learn", partly, full, "s", at_most=0.1)


def refresh_growth(bench):
    """The same on synthetic graphs, of the films' size and of ten times that."""
    _compile(bench)
    seconds = []
    for members in (10 * AS_MANY_AS_FILMS, AS_MANY_AS_FILMS):
        (file,) = synthetic.write(_emptied(bench.folder / "refresh"), members)
        (knows,) = synthetic.DEFINITION["predict"]
        people = random.Random(0).sample(range(members), CHANGED)
        friends = {n: synthetic.member(n, members)[0].split()[-2].split(",")[0][1:] for n in people}
        links = [f"<{synthetic.NAMESPACE}m{n}> <{knows}> <{synthetic.NAMESPACE}{m}> ." for n, m in friends.items()]
        seconds.append(_refresh_and_learn(file, links, {"predict": [knows]})[0])
    bench.report("refresh at ten times the graph / at its size", *seconds, "s", at_most=3)


def _refresh_and_learn(file, links, definition):
    """The seconds of each, over a store with this file. The changed facts are some of its `links`."""
    changed = random.Random(0).sample(links, CHANGED)
    added, deleted = " ".join(changed[::2]), " ".join(changed[1::2])
    with (
        oxigraph(file.parent / "store", [file], writable=True) as store,
        endpoint(file.parent, store.url, "--check-interval", 0) as server,
    ):

        def seconds(method, path, **body):
            start = time.perf_counter()
            server.client.request(method, path, headers=AUTHORISED, **body).raise_for_status()
            while (card := server.card("default"))["state"] == "learning":
                time.sleep(0.05)
            assert card["state"] == "ready", card["error"]
            return time.perf_counter() - start

        store.update(f"DELETE DATA {{ {added} }}")
        full = seconds("PUT", "/models/default", json=definition)
        store.update(f"INSERT DATA {{ {added} }} ; DELETE DATA {{ {deleted} }}")
        partly = seconds("POST", "/models/default/refresh")
        card = server.card("default")
        assert (card["version"], bool(card["refreshed"])) == (2, True)
    return partly, full


def cluster(bench):
    """Worker processes of one thread each, which also read the store. They share this machine's cores with it."""
    from distributed import LocalCluster

    _compile(bench)
    members, cores = bench.members // 20, len(os.sched_getaffinity(0))
    definition = (
        "--name",
        "friends",
        "--key",
        synthetic.DEFINITION["key"],
        "--predict",
        *synthetic.DEFINITION["predict"],
    )
    with bench.oxigraph(f"members-{members}", partial(synthetic.write, members=members)) as store:

        def seconds(*flags):
            models = _emptied(bench.folder / "cluster")
            return _withprob(sys.executable, "learn", store.url, *definition, "--models", models, *flags)

        print(f"{members:,} members, on {cores} threads with no cluster: {seconds():.1f} s", flush=True)
        first = None
        for count in (2**power for power in range(cores.bit_length())):
            options = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
            with LocalCluster(
                n_workers=count, threads_per_worker=1, host="127.0.0.1", memory_limit=0, **options
            ) as dask:
                taken = seconds("--scheduler", dask.scheduler_address, "--scheduler-reads")
            first = first or taken
            print(f"{count} worker processes: {taken:.1f} s, {taken / first:.2f} of the time with one", flush=True)


def _compile(bench, python=sys.executable):
    """Have the learner's loops compiled and cached, so that no measure pays for that."""
    (file,) = synthetic.write(_emptied(bench.folder / "compile"), 2 * synthetic.COMMUNITY)
    _withprob(python, "learn", file, "--name", "default", "--models", file.parent / "models")


def _withprob(python, *arguments):
    """The seconds that a command takes."""
    start = time.perf_counter()
    subprocess.run(
        [python, "-P", "-m", "withprob.app.cli", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start


def _emptied(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
