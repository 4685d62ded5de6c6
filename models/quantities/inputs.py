"""What an entity's number or date is estimated from: other numbers near it, its values and its words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Doubles, Ids, Integers, Sparse, contains, pair_keys, scramble, sums_by
from ..data.dataset import Evidence
from ..data.quantities import Scale
from ..matrices import binary, column_lengths, keep, lengths, row_numbers, scale_rows

ITSELF = -1
_MOST_INPUTS = 8
_FOLDS = 5
_SHARE_LEFT_BARE = 0.1


class Input(NamedTuple):
    """A quantity of the entity `ITSELF` or of its values in a slot or, if `shared`, of others with those values."""

    slot: int
    quantity: int
    shared: bool


TRAITS = Input(ITSELF, ITSELF, False)
"""Stands for the entity's values and words, taken together."""


@dataclass(frozen=True)
class Cases:
    """A row for each entity, then further rows in which a holder is stripped of what some other entity lacks.

    Those that lack one number often lack the others too. Without such rows, their intervals would be as narrow as if
    they had them.
    """

    owners: Integers
    """For each row, the position of its entity."""
    inputs: list[Input]
    numbers: Doubles
    """Shape (rows, inputs), with NaN where there is none."""
    degrees: Sparse
    """Shape (rows, slots), for the commonest slots."""
    traits: Sparse
    """The values and the words."""


def cases_of(
    evidence: Evidence, slot: int, nodes: Ids, known: Integers, scale: Scale, random: np.random.Generator
) -> Cases:
    """Describe these nodes. Those at the positions `known` have the quantity of the `slot`, and are learned from."""
    table, text = evidence.matrix, evidence.text
    inputs = dict(_inputs(evidence, slot, nodes, nodes[known], scale))
    numbers = np.column_stack([np.empty((len(nodes), 0)), *inputs.values()])
    ones = table.ones[nodes]
    ones = keep(ones, table.slots[ones.indices] != slot)
    degrees = table.degrees[nodes]
    slots = binary(keep(degrees, degrees.indices != slot) + evidence.other_slots[nodes])
    common = [other for other in _commonest(degrees[known], 2 * _MOST_INPUTS) if other != slot]

    lacking = np.flatnonzero(np.isnan(evidence.numbers[slot].of_nodes(nodes)))
    copied = known[: len(known) * bool(len(lacking))]
    patterns = random.choice(lacking, len(copied))
    is_bare = random.random(len(copied)) < _SHARE_LEFT_BARE
    left = binary(slots[copied].multiply(scale_rows(slots[patterns], ~is_bare) > 0).tocsr())
    is_gone = np.isnan(numbers[patterns]) | is_bare[:, None]
    differs = (lengths(left) < lengths(slots[copied])) | (is_gone & ~np.isnan(numbers[copied])).any(axis=1)
    copied, left, is_gone = copied[differs], left[differs], is_gone[differs]

    own = ones[copied]
    left.sort_indices()
    is_left = contains(
        pair_keys(row_numbers(left), left.indices), pair_keys(row_numbers(own), table.slots[own.indices])
    )
    traits = sparse.vstack([ones, keep(own, is_left)], format="csr")
    traits = scale_rows(traits, (lengths(traits) + 1.0) ** -0.4)
    if text:
        written = evidence.other_slots[nodes[copied]]
        has_all = lengths(written.multiply(left).tocsr()) == lengths(written)
        words = text.words[nodes[copied]]
        words = scale_rows(words, has_all) + scale_rows(words.multiply(text.names[nodes[copied]] > 0).tocsr(), ~has_all)
        traits = sparse.hstack([traits, sparse.vstack([text.words[nodes], words])], format="csr")
    return Cases(
        np.append(np.arange(len(nodes)), copied),
        list(inputs),
        np.vstack([numbers, np.where(is_gone, np.nan, numbers[copied])]),
        sparse.vstack([degrees, degrees[copied].multiply(left)], format="csr")[:, common],
        traits[:, np.flatnonzero(column_lengths(traits[known]) > 1)],
    )


def fenced(values: Doubles, usual: Doubles) -> Doubles:
    """Move the values that lie far outside the `usual` ones to the edge, so that a slip in the data bends no line."""
    low, high = np.quantile(usual, [0.1, 0.9])
    return values.clip(2 * low - high, 2 * high - low) if high > low else values


def ratio(sums: Doubles, counts: Doubles) -> Doubles:
    """Divide, with NaN where the count is 0."""
    ratios: Doubles = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
    return ratios


def _commonest(rows: Sparse, count: int) -> list[int]:
    sizes = column_lengths(rows)
    return [slot for slot in np.argsort(-sizes, kind="stable")[:count].tolist() if sizes[slot] >= 5]


def _inputs(evidence: Evidence, target: int, nodes: Ids, holders: Ids, scale: Scale) -> Iterator[tuple[Input, Doubles]]:
    table = evidence.matrix

    def scaled(quantity: int, among: Integers) -> Doubles:
        numbers = evidence.numbers[quantity]
        own = scale if quantity == target else Scale.of(numbers.magnitudes)
        return fenced(own(numbers.of_nodes(among)), own(numbers.magnitudes))

    def mean(links: Sparse, values: Doubles) -> Doubles:
        return ratio(links @ np.nan_to_num(values), links @ (1.0 * ~np.isnan(values)))

    common = _commonest(table.degrees[holders], 3 * _MOST_INPUTS)
    for slot in [slot for slot in common if slot in evidence.numbers and slot != target][:_MOST_INPUTS]:
        yield Input(ITSELF, slot, False), scaled(slot, nodes)
    own = scaled(target, nodes)
    for slot in [slot for slot in common if table.is_link[slot]][:_MOST_INPUTS]:
        columns = slice(*table.slot_starts[slot : slot + 2])
        links, values = table.holders[columns][:, nodes].T.tocsr(), table.values[columns]
        links = keep(links, values[links.indices] != nodes.repeat(lengths(links)))
        quantities = [
            other for other in _commonest(table.degrees[values], 3 * _MOST_INPUTS) if other in evidence.numbers
        ]
        for quantity in quantities[:3]:
            yield Input(slot, quantity, False), mean(links, scaled(quantity, values))
        yield Input(slot, target, True), _means_of_others(links, own, nodes)


def _means_of_others(links: Sparse, own: Doubles, nodes: Ids) -> Doubles:
    """For each of a node's values, the mean of the others that have it. One that few have says more of each.

    Among many, to leave out only its own number would shift the mean just enough for a tree to read that number off.
    """
    rows, values = row_numbers(links), links.indices
    is_known, numbers = ~np.isnan(own[rows]), np.nan_to_num(own[rows])
    counts, sums = (sums_by(values, part)[values] for part in (is_known, numbers))
    cells = values.astype(np.int64) * _FOLDS + (scramble(nodes, 0) * _FOLDS).astype(int)[rows]
    left_out = (
        np.where(counts > 2 * _FOLDS, sums_by(cells, part)[cells], part) * is_known for part in (is_known, numbers)
    )
    others, total = (whole - part for whole, part in zip((counts, sums), left_out, strict=True))
    weights = (others > 0) / (others + 1) ** 0.5
    means = np.nan_to_num(ratio(total, others))
    return ratio(*(sums_by(rows, part, len(nodes)) for part in (weights * means, weights)))
