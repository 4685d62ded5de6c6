"""One target's pairs on one graph, before any calibration."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Floats, Ids, Integers, Keys, Mask, contains, flags, pair_keys, positions_of, run_starts
from .classes import Classes
from .curve import Examples
from .graph import Graph
from .rates import Bans
from .scores import Scores
from .shortlist import Shortlist
from .targets import Target
from .terms import RDF_TYPE

_COMMON_CLASS = 0.9
_KEPT_EXAMPLES = 40
"""One in this many of the pairs that are drawn is kept as an example."""


class Cells(NamedTuple):
    """Pairs, by the positions of their ends among the candidates."""

    rows: Ids
    columns: Ids

    def only(self, keep: Mask | Keys) -> "Cells":
        return Cells(self.rows[keep], self.columns[keep])

    def keys(self) -> Keys:
        return pair_keys(self.rows, self.columns)


@dataclass(frozen=True)
class Axis:
    """Per candidate of one end."""

    degrees: Keys
    open: Mask
    factless: Mask
    sampled: Mask
    """Whether calibration looks at it: at the key end, only the sample is looked at."""


@dataclass(frozen=True)
class Sheet:
    graph: Graph
    target: Target
    scores: Scores
    subjects: Axis
    objects: Axis
    bans: Bans | None

    @classmethod
    def of(cls, graph: Graph, target: Target, scores: Scores, factless: Mask, classes: Classes) -> "Sheet":
        relation, sampled = graph.relations[target.name], flags(graph.sample, graph.size)
        axes = []
        for flipped, nodes, is_open in zip(
            (False, True), (target.subjects, target.objects), target.open_ends(graph), strict=True
        ):
            degrees = np.bincount(relation.ends(flipped)[0], minlength=graph.size)[nodes]
            plain = factless[nodes] & (degrees == 0)
            if plain.any() and target.name != RDF_TYPE:
                types = classes.types[nodes]
                plain &= types @ (types.sum(axis=0) < _COMMON_CLASS * len(nodes)).astype(np.float32) == 0
            is_key = flipped == target.traits.key_is_object
            axes.append(Axis(degrees, is_open[nodes], plain, sampled[nodes] | (not is_key)))
        return cls(graph, target, scores, axes[0], axes[1], _bans(graph, target, classes))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.target.subjects), len(self.target.objects)

    def cells(self, subjects: Ids, objects: Ids) -> tuple[Cells, Mask]:
        """Those of these pairs of nodes whose ends are candidates, and which they are."""
        rows = positions_of(self.target.subjects, self.graph.size)[subjects]
        columns = positions_of(self.target.objects, self.graph.size)[objects]
        inside = (rows >= 0) & (columns >= 0)
        return Cells(rows, columns).only(inside), inside

    @cached_property
    def excluded(self) -> Cells:
        """The facts, and the nodes paired with themselves where that is no candidate."""
        facts, _ = self.cells(*self.graph.relations[self.target.name].ends(False))
        if self.target.reflexive:
            return facts
        loops, _ = self.cells(self.target.subjects, self.target.subjects)
        return Cells(np.concatenate([facts.rows, loops.rows]), np.concatenate([facts.columns, loops.columns]))

    def is_scored(self, cells: Cells) -> Mask:
        """Which of these open pairs get their estimate from a score, rather than a base rate or none."""
        scored = ~(self.subjects.factless[cells.rows] | self.objects.factless[cells.columns])
        return scored & self.bans.allow(*cells) if self.bans else scored

    def is_sampled(self, cells: Cells) -> Mask:
        return self.subjects.sampled[cells.rows] & self.objects.sampled[cells.columns]

    def listed(self, shortlist: Shortlist | None) -> tuple[Cells, Floats]:
        """The shortlist's pairs in ascending order, with both twins, and their logits."""
        if shortlist is None:
            return Cells(np.empty(0, np.int32), np.empty(0, np.int32)), np.empty(0, np.float32)
        cells, inside = self.cells(shortlist.subjects, shortlist.objects)
        scored = self.is_scored(cells)
        cells, logits = cells.only(scored), shortlist.logits[inside][scored].astype(np.float32, copy=False)
        if self.target.symmetric:
            cells = Cells(np.minimum(*cells), np.maximum(*cells))
        keys = cells.keys()
        order = np.argsort(keys, kind="stable")
        order = order[run_starts(keys[order])]
        cells, logits = cells.only(order), logits[order]
        if not self.target.symmetric:
            return cells, logits
        twins = cells.rows != cells.columns
        both = np.concatenate([cells.rows, cells.columns[twins]]), np.concatenate([cells.columns, cells.rows[twins]])
        return Cells(*both), np.concatenate([logits, logits[twins]])

    def examples(self, cells: Cells) -> Examples:
        degrees = self.subjects.degrees[cells.rows], self.objects.degrees[cells.columns]
        return Examples(self.scores.pairs(*cells), *degrees, np.ones(len(cells.rows)))

    def draw(self, rows: Mask, columns: Mask, without: list[Cells], pairs: int, seed: int) -> Examples:
        """A weighted sample of the scored, open pairs in these rows and columns, from about this many scores.

        Busy ends and high scores are drawn more often, as the few pairs that are likely lie among them.
        """
        random = np.random.default_rng(seed)
        rows = rows & self.subjects.open & self.subjects.sampled & ~self.subjects.factless
        columns = columns & self.objects.open & self.objects.sampled & ~self.objects.factless
        side = max(int(pairs**0.5), pairs // max(min(int(rows.sum()), int(columns.sum())), 1))
        down, row_weights = _draw(rows, _prominence(self.subjects.degrees), side, random)
        across, column_weights = _draw(columns, _prominence(self.objects.degrees), side, random)

        scores = self.scores.block(down, across)
        wanted = np.ones(scores.shape, np.bool_) if self.bans is None else self.bans.allow(down[:, None], across)
        row_of, column_of = positions_of(down, len(rows)), positions_of(across, len(columns))
        for cells in (self.excluded, *without):
            here, there = row_of[cells.rows], column_of[cells.columns]
            inside = (here >= 0) & (there >= 0)
            wanted[here[inside], there[inside]] = False
        sizes = np.maximum(scores, 0).ravel()
        sizes /= max(float(sizes.mean()) if sizes.size else 0, 1e-20)
        kept, weights = _draw(wanted.ravel(), sizes + np.float32(0.5), max(pairs // _KEPT_EXAMPLES, 2000), random)
        i, j = np.divmod(kept, max(len(across), 1))
        degrees = self.subjects.degrees[down[i]], self.objects.degrees[across[j]]
        return Examples(scores[i, j], *degrees, weights * row_weights[i] * column_weights[j])


def among(cells: Cells, others: Cells) -> Mask:
    return contains(np.sort(others.keys()), cells.keys())


def _prominence(degrees: Integers) -> Floats:
    prominence: Floats = (degrees / max(float(degrees.mean()), 1e-9) + 0.5).astype(np.float32)
    return prominence


def _draw(wanted: Mask, sizes: Floats, count: int, random: np.random.Generator) -> tuple[Keys, Doubles]:
    """About `count` of the wanted positions, with chances that follow their sizes, and the inverse chances."""
    if np.count_nonzero(wanted) <= count:
        return np.flatnonzero(wanted), np.ones(np.count_nonzero(wanted))
    chances = sizes * wanted
    chances *= count / chances.sum()
    drawn = np.flatnonzero(random.random(len(chances), np.float32) < chances)
    return drawn, 1 / np.minimum(chances[drawn], 1).astype(np.float64)


def _bans(graph: Graph, target: Target, classes: Classes) -> Bans | None:
    if target.symmetric:
        inside = flags(graph.members, graph.size)[target.subjects].astype(np.int32)
        return None if inside.all() else Bans(inside, inside, np.array([[False, True], [True, True]]))
    if target.name == RDF_TYPE:
        kinds, clashes = classes.clashes(target.subjects, target.objects)
        if clashes.any():
            return Bans(kinds, np.arange(len(target.objects), dtype=np.int32), ~clashes)
    return None
