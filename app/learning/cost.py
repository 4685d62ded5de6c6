"""What learning a model would ask of the store, worked out from counts."""

import math
import random
from collections import Counter
from typing import Any

from ..reasoning import Ontology
from ..stores.requests import values
from .catalog import Catalog
from .definition import Definition
from .edges import IN, OUT, Edges
from .population import read_members
from .source import Source

_COUNTED = 1_000
"""Members whose triples are counted. Those of the others are taken to be as many."""
_GLIMPSE = 50_000


def dry_run(catalog: Catalog, definition: Definition) -> dict[str, Any]:
    """The `members`, the `facts` with a member at either end, and about how many `requests` reading takes.

    `facts` is `exact` for a small population, and else scaled from a seeded sample. Nothing is stored.
    """
    definition = definition.resolved(catalog.prefixes)
    source = Source(catalog.store, catalog.settings, definition.graphs)
    edges = Edges(source, definition.ignore, definition.seed)
    if definition.takes_everything:
        source.check_size()
        entities = f"{{ {edges.pattern()} BIND(?s AS ?e) }} UNION {{ {edges.pattern()} BIND(?o AS ?e) }}"
        count = source.counts(f"{entities} FILTER(isIRI(?e))", (), of="DISTINCT ?e").get((), 0)
        return {"members": count, "facts": source.count(edges.pattern()), "requests": 1, "exact": True}

    members = read_members(source, source.ontology() if definition.infer else Ontology(), definition)
    counted = sorted(random.Random(definition.seed).sample(members, min(len(members), _COUNTED)))
    is_member, facts, exact = set(members), 0, len(counted) == len(members)
    neighbours: Counter[str] = Counter()
    for side, other in ((OUT, IN), (IN, OUT)):
        patterns = (f"{values(side.variable, batch)} {edges.pattern()}" for batch in source.split(counted))
        for pattern in patterns:
            total = source.count(pattern)
            exact &= total <= _GLIMPSE
            # A glimpse of the other ends tells how many triples are counted from both sides, and how many values wait.
            glimpse = (
                f"{{ SELECT ?{other.variable} {{ {pattern} }} LIMIT {_GLIMPSE} }} FILTER(isIRI(?{other.variable}))"
            )
            ends = {end: n for (end,), n in source.counts(glimpse, [other.variable]).items()}
            between = sum(n for end, n in ends.items() if end in is_member) * total / max(1, min(total, _GLIMPSE))
            facts += total - (round(between) if side is IN else 0)
            neighbours.update({end: n for end, n in ends.items() if end not in is_member})
    scale = len(members) / len(counted)
    # Values that were seen once stand for many that were not seen.
    unread = len(neighbours) + (scale - 1) * sum(uses == 1 for uses in neighbours.values())
    batch = catalog.settings.store_batch
    return {
        "members": len(members),
        "facts": round(facts * scale),
        "requests": 3 * math.ceil(len(members) / batch) + math.ceil(unread / batch),
        "exact": exact,
    }
