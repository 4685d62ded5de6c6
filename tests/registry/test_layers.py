"""Layered estimates against the `Estimates` contract, and against the rule worked out pair by pair."""

import itertools
import pickle

import numpy as np
import pytest

from withprob.app.registry.layers import Layered, Transposed, layers_of


class Terms(list):
    def find(self, terms):
        return np.array([self.index(term) if term in self else -1 for term in terms], np.int64)

    def take(self, positions):
        return [self[position] for position in positions]


class Dense:
    shrinks = (False, False)

    def __init__(self, subjects, objects, matrix, symmetric=False, single_valued=False, inverse_single_valued=False):
        self.subjects, self.objects, self.matrix = Terms(subjects), Terms(objects), np.array(matrix, np.float32)
        self.symmetric, self.single_valued, self.inverse_single_valued = symmetric, single_valued, inverse_single_valued
        self.ceilings = self.matrix.max(axis=1)

    def block(self, rows, columns):
        assert all((np.diff(each) > 0).all() and (each >= 0).all() for each in (rows, columns))
        return self.matrix[np.ix_(rows, columns)]

    def pairs(self, rows, columns):
        return self.matrix[rows, columns]

    def leading(self, end, position, count):
        line = (self.matrix.T if end else self.matrix)[position]
        return np.flatnonzero(line >= np.sort(line)[::-1][:count][-1])


def drawn(draw, size, symmetric, single, inverse_single):
    subjects, objects = (draw.choice(list("abcdefghijkl"), size, replace=False).tolist() for _ in range(2))
    matrix = draw.uniform(0.01, 0.9, (size, size)) * (draw.random((size, size)) < 0.8)
    if symmetric:
        objects, matrix, inverse_single = subjects, np.minimum(matrix, matrix.T), single
    sums = [matrix.sum(axis=axis).max() for axis, bound in ((1, single), (0, inverse_single)) if bound]
    return Dense(subjects, objects, matrix / max([1, *sums]), symmetric, single, inverse_single)


def whole(estimates):
    return estimates.block(np.arange(len(estimates.subjects)), np.arange(len(estimates.objects)))


def entries(estimates):
    subjects, objects = (end.take(np.arange(len(end))) for end in (estimates.subjects, estimates.objects))
    return dict(zip(itertools.product(subjects, objects), whole(estimates).ravel().tolist(), strict=True))


KINDS = list(itertools.product([False, True], repeat=3))


@pytest.mark.parametrize("wide_kind", KINDS)
def test_two_layers_keep_the_contract_and_each_pair_has_its_own_layers_estimate(wide_kind):
    draw = np.random.default_rng(0)
    for narrow_kind in KINDS * 3:
        narrow, wide = drawn(draw, 5, *narrow_kind), drawn(draw, 9, *wide_kind)
        layered = Layered(narrow, wide)
        rows, columns = np.indices((len(layered.subjects), len(layered.objects))).reshape(2, -1)
        by_pairs = pickle.loads(pickle.dumps(layered)).pairs(rows, columns)
        part = Layered(narrow, wide).block(np.array([1, 4]), np.array([0, 2, 3]))
        matrix = whole(layered)

        np.testing.assert_array_equal(by_pairs, matrix.ravel())
        np.testing.assert_array_equal(part, matrix[np.ix_([1, 4], [0, 2, 3])])
        assert (matrix.max(axis=1) <= layered.ceilings).all()
        assert not layered.symmetric or (matrix == matrix.T).all()
        assert not layered.single_valued or matrix.sum(axis=1).max() <= 1 + 1e-6
        assert not layered.inverse_single_valued or matrix.sum(axis=0).max() <= 1 + 1e-6
        terms = layered.subjects.take(np.arange(len(layered.subjects)))
        assert sorted(terms) == sorted({*narrow.subjects, *wide.subjects})
        assert layered.subjects.find([*terms, "z"]).tolist() == [*range(len(terms)), -1]
        own, other = entries(narrow), entries(wide)
        for (subject, object), probability in entries(layered).items():
            if own.get((subject, object)) or ((subject, object) in own and not narrow.symmetric):
                assert probability == own[subject, object]
            elif (layered.single_valued and subject in narrow.subjects) or (
                layered.inverse_single_valued and object in narrow.objects
            ):
                assert probability <= other.get((subject, object), 0)
            elif not layered.symmetric or not (layered.single_valued and object in narrow.objects):
                assert probability == other.get((subject, object), 0)


@pytest.mark.parametrize("wide_kind", KINDS)
def test_the_leading_partners_hold_the_best_estimates_of_both_layers(wide_kind):
    draw, answered = np.random.default_rng(0), 0
    for narrow_kind in KINDS:
        layered = Layered(Transposed(drawn(draw, 5, *narrow_kind)), drawn(draw, 9, *wide_kind))
        for end, count in itertools.product((0, 1), (1, 3)):
            for position, line in enumerate(whole(layered).T if end else whole(layered)):
                if (leading := layered.leading(end, position, count)) is not None:
                    best = np.flatnonzero((line >= np.sort(line)[-count]) & (line > 0))
                    assert set(best) <= set(leading)
                    assert (np.diff(leading) > 0).all()
                    answered += len(leading) < len(line)
    assert answered > 10


def test_a_candidate_shrinks_by_the_narrowest_model_that_has_it():
    narrow, wide = Dense(["oslo"], ["bob"], [[0.8]]), Dense(["ann", "bob"], ["oslo", "rome"], [[0.3, 0.5]] * 2)
    narrow.shrinks, narrow.retention = (False, True), lambda end, positions, counts: end / (1 + counts)
    wide.shrinks, wide.retention = (True, False), lambda end, positions, counts: 0.1 * (1 + positions)

    layered = Layered(Transposed(narrow), wide)

    assert layered.shrinks == (True, False)
    np.testing.assert_allclose(layered.retention(0, np.array([0, 1]), np.array([7, 3])), [0.1, 0.25])


def test_a_single_value_outside_the_narrow_model_gets_the_probability_that_is_left():
    narrow = Dense(["ann"], ["oslo"], [[0.8]], single_valued=True)
    wide = Dense(["ann", "bob"], ["bern", "oslo", "rome"], [[0.3, 0.5, 0.1]] * 2, single_valued=True)

    layered = Layered(narrow, wide)

    np.testing.assert_allclose(whole(layered), [[0.15, 0.8, 0.05], [0.3, 0.5, 0.1]], rtol=1e-5)
    assert layers_of(layered, ["ann", "ann", "bob"], ["oslo", "rome", "oslo"]).tolist() == [0, 1, 1]


def test_the_inverse_has_the_same_estimates_the_other_way_round():
    estimates = drawn(np.random.default_rng(0), 5, False, True, False)

    inverse = Transposed(estimates)

    assert entries(inverse) == {pair[::-1]: probability for pair, probability in entries(estimates).items()}
    assert (inverse.single_valued, inverse.inverse_single_valued) == (False, True)
    assert (whole(inverse).max(axis=1) <= inverse.ceilings).all()
