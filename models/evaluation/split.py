"""Which facts are hidden in one repeat, and the questions that they make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ..arrays import (
    Doubles,
    Floats,
    Ids,
    Integers,
    Keys,
    contains,
    distinct,
    flags,
    locate,
    pair_keys,
    run_starts,
    split_keys,
)
from ..bins import bin_name, bin_numbers, magnitude
from ..features import binary_matrix
from ..holdout import HoldOut
from ..metrics import filtered_ranks
from ..options import LearningError
from ..targets import Target
from ..task import Task

Scorer: TypeAlias = Callable[[Integers], Floats]
"""From the positions of some key entities to their scores for every candidate value."""

_SHARE_OF_LONE_VALUES = 0.2
_MOST_PAIRS = 200_000_000
_LEAST_QUESTIONS = 200


@dataclass(frozen=True)
class Split:
    """Rows are the candidates at the key end, and columns those at the other."""

    task: Task
    """With the visible facts."""
    rows: Keys
    columns: Keys
    """With `rows`, the hidden facts that are candidates, in ascending order."""
    weights: Doubles
    """What each counts for in calibration, to make up for some facts being hidden more readily than others."""
    asked: Keys
    """Positions among those."""
    misses: int
    """Questions whose answer is no candidate."""

    @property
    def target(self) -> Target:
        return self.task.targets[0]

    @property
    def flipped(self) -> bool:
        return self.target.traits.key_is_object

    @property
    def nodes(self) -> tuple[Ids, Ids]:
        return _facing(self.target)

    def ranks(self, scorer: Scorer) -> Doubles:
        """For probabilities, which are 0 where there is no estimate."""
        ranks = filtered_ranks(scorer, len(self.nodes[1]), self.rows, self.columns, self.asked)
        return np.append(ranks, np.full(self.misses, np.inf))

    def among_candidates(self, scorer: Scorer) -> Scorer:
        """Any scores, moved above 0 for the pairs that a model would estimate and set to 0 for the others."""
        graph, (keys, values) = self.task.graph, self.nodes
        open_keys, open_values = self.target.open_ends(graph)[:: -1 if self.flipped else 1]
        facts = binary_matrix(*graph.relations[self.target.name].ends(self.flipped), shape=(graph.size, graph.size))

        def masked(rows: Integers) -> Floats:
            scores = scorer(rows)
            admitted = (
                open_keys[keys[rows]][:, None] & open_values[values] & (facts[keys[rows]][:, values].toarray() == 0)
            )
            if not self.target.reflexive:
                admitted &= keys[rows][:, None] != values
            shifted: Floats = (scores - scores.min(axis=1, keepdims=True) + np.float32(1e-30)) * admitted
            return shifted

        return masked


def one_per_key(task: Task, seed: int) -> Split:
    """Hides one fact of each key entity that has several. Where few have, a fifth of them lose their only one."""
    target, graph, random = task.targets[0], task.graph, np.random.default_rng(seed)
    relation = graph.relations[target.name]
    keys, values = relation.ends(target.traits.key_is_object)
    # Facts that merely follow from others are asked for only where none is stored.
    own = flags(graph.members, graph.size)[keys]
    stated = own & ~relation.entailed
    lots = random.permutation(np.flatnonzero(stated if stated.any() else own))
    lots = lots[np.argsort(keys[lots], kind="stable")]
    chosen = lots[run_starts(keys[lots])]
    counts = np.bincount(keys[lots], minlength=graph.size)
    several, chances = np.bincount(keys)[keys[chosen]] > 1, 1 / np.maximum(counts, 1)
    if several.mean() < _SHARE_OF_LONE_VALUES:
        chances = np.ones(graph.size)
        several = flags(
            random.permutation(len(chosen))[: int(np.ceil(_SHARE_OF_LONE_VALUES * len(chosen)))], len(chosen)
        )
    chosen = chosen[several]
    held = task.hider.hide({target.name: flags(chosen, len(relation))})
    return _split(task, held, pair_keys(keys[chosen], values[chosen]), 0, chances, seed)


def from_test(task: Task, test: Sequence[tuple[str, str, str]], seed: int) -> Split:
    """Asks for these facts, and hides those of them that are among the known ones."""
    target, graph = task.targets[0], task.graph
    families = ((task.schema.representative(p), s, o) for s, p, o in test)
    pairs = sorted({(o, s) if flipped else (s, o) for (name, flipped), s, o in families if name == target.name})
    if not pairs:
        raise LearningError(f"The test facts have none of {target.name}.")
    subjects = graph.nodes.find([subject for subject, _ in pairs])
    objects = graph.nodes.find([_value_name(task, target.name, value) for _, value in pairs])
    known = (subjects >= 0) & (objects >= 0)
    ends = subjects[known], objects[known]
    held = task.hider.hide({target.name: contains(np.sort(pair_keys(*ends)), graph.relations[target.name].keys())})
    questions = pair_keys(*ends[:: -1 if target.traits.key_is_object else 1])
    return _split(task, held, questions, int((~known).sum()), np.ones(graph.size), seed)


def _split(whole: Task, held: HoldOut, questions: Keys, unknown: int, chances: Doubles, seed: int) -> Split:
    """`chances` gives for each node how readily a fact of which it is the key was hidden."""
    name, traits, graph = whole.targets[0].name, whole.targets[0].traits, held.visible
    gone = pair_keys(*held.hidden[name].ends(traits.key_is_object))
    keys, values = split_keys(questions)
    hidden = distinct(np.concatenate([gone, questions, *[pair_keys(values, keys)] * whole.targets[0].symmetric]))

    mentioned = flags(graph.members, graph.size)
    for relation in graph.relations.values():
        mentioned[relation.subjects] = mentioned[relation.objects] = True
    # Here it is known what share is missing, so the probabilities can be held to it.
    missing = max(len(hidden), 1) / (len(hidden) + len(graph.relations[name]) + 1)
    layout = replace(whole.layout, traits={name: replace(traits, missing=missing)})
    task = Task(
        replace(graph, entities=graph.entities & mentioned), whole.schema, replace(whole.options, seed=seed), layout
    )
    if not task.targets:
        raise LearningError(f"With the test facts hidden, no fact of {name} is left to learn from.")

    key_nodes, value_nodes = _facing(task.targets[0])
    keys, values = split_keys(hidden)
    rows, columns = locate(key_nodes, keys), locate(value_nodes, values)
    inside = (rows >= 0) & (columns >= 0)
    weights = 1 / (chances[keys] + chances[values] * task.targets[0].symmetric)
    weights *= len(weights) / max(weights.sum(), 1e-9)
    share = min(max(_MOST_PAIRS // len(value_nodes), _LEAST_QUESTIONS) / max(len(questions), 1), 1)
    asked = locate(hidden[inside], np.sort(questions[np.random.default_rng(seed).random(len(questions)) < share]))
    return Split(
        task,
        rows[inside],
        columns[inside],
        weights[inside],
        asked[asked >= 0],
        int((asked < 0).sum()) + round(unknown * share),
    )


def _facing(target: Target) -> tuple[Ids, Ids]:
    return (target.objects, target.subjects) if target.traits.key_is_object else (target.subjects, target.objects)


def _value_name(task: Task, relation: str, term: str) -> str:
    """A number or date counts as right if its bin is."""
    size = np.array([magnitude(term)])
    if relation not in task.layout.edges or np.isnan(size[0]):
        return term
    return bin_name(relation, bin_numbers(task.layout.edges[relation], size)[0])
