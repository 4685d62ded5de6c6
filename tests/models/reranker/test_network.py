"""Examples, and the networks that are fitted on them."""

from dataclasses import fields

import numpy as np
import pytest
from scipy.special import expit

from withprob.models.parallel import Workers
from withprob.models.reranker.ensemble import Ensemble
from withprob.models.reranker.examples import Examples, draw_examples
from withprob.models.reranker.features import STEP, Shortlist
from withprob.models.reranker.network import Network


def test_the_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    network = Network(*(random.normal(0, 0.3, array.shape) for array in Network.random(5, 2, random).arrays()))
    features, relations = random.normal(size=(6, 5)), np.array([0, 1, 1, 0, 1, 1], np.int32)
    labels, offsets = np.arange(6) < 2, random.random(6)

    def loss():
        odds = np.where(relations, *(network.log_odds(features, relation) for relation in (1, 0))) + offsets
        return np.mean(np.logaddexp(0, odds) - labels * odds)

    gradients = network.gradients(features, relations, labels, offsets)
    for field, array, gradient in zip(fields(network), network.arrays(), gradients, strict=True):
        direction, before = random.normal(0, 1e-7, array.shape), loss()
        array += direction
        assert loss() - before == pytest.approx((gradient * direction).sum(), rel=1e-3), field.name


def test_every_fact_is_an_example_and_the_others_stand_for_those_left_out():
    random, size = np.random.default_rng(0), 100_000
    pairs = Shortlist(np.zeros(size, np.int32), *np.divmod(np.arange(size, dtype=np.int32), 300))
    rough, labels = random.random(size).astype(np.float32), np.arange(size) % 200 == 0
    is_example, offsets = draw_examples(pairs, rough, labels, 0)
    others = is_example & ~labels
    assert is_example[labels].all()
    assert others.mean() < 0.2
    assert rough[others].mean() > 0.6
    assert np.exp(offsets[others]).sum() == pytest.approx(size, rel=0.15)


@pytest.fixture(scope="module")
def examples():
    """The log odds are -3 + x in one relation and -3 - x in the other. One in ten of the other pairs is kept."""
    random, size = np.random.default_rng(0), 100_000
    features, slots = random.uniform(-2, 2, (size, 3)), np.repeat(np.array([0, 2], np.int32), size // 2)
    labels = random.random(size) < expit(-3 + features[:, 0] * (1 - slots))
    entities, offsets = np.arange(size, dtype=np.int32), np.full(size, np.log(10), np.float32)
    everything = Examples((features / STEP).astype(np.int16), slots, entities, labels, offsets)
    return everything[labels | (random.random(size) < 0.1)]


@pytest.fixture(scope="module")
def ensemble(examples):
    return Ensemble.fit(examples, 2, 0, Workers())


@pytest.mark.parametrize(("slot", "expected"), [(0, [-4, -3, -2]), (1, [-4, -3, -2]), (2, [-2, -3, -4])])
def test_the_networks_find_each_relations_log_odds_as_they_were_before_thinning(ensemble, slot, expected):
    features = (np.array([[-1, 0, 0], [0, 0, 0], [1, 0, 0]]) / STEP).astype(np.int16)
    assert ensemble.log_odds(features, Shortlist(*np.full((3, 3), slot))).tolist() == pytest.approx(expected, abs=0.3)


def test_an_unseen_score_does_not_depend_on_the_examples_of_its_entity(examples, ensemble):
    is_changed = examples.entities % 12 == 0
    labels = examples.labels ^ is_changed
    changed = Examples(examples.features, examples.slots, examples.entities, labels, examples.offsets)
    before, after = (
        one.unseen_log_odds(examples.features, examples) for one in (ensemble, Ensemble.fit(changed, 2, 0, Workers()))
    )
    np.testing.assert_array_equal(before[is_changed], after[is_changed])
    assert (before != after).any()
