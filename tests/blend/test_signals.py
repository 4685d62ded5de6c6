"""Each signal against a slow, plain computation of the same thing."""

from dataclasses import fields

import numpy as np
import pytest

from support import towns
from support.towns import BORN_IN, CITIZEN_OF, KNOWS, LIKES, PART_OF
from withprob.models.arrays import flags
from withprob.models.blend import neighbours, paths, ridge
from withprob.models.blend.effort import Effort
from withprob.models.blend.examples import Examples
from withprob.models.blend.kinds import Kinds, profiles
from withprob.models.blend.network import Network
from withprob.models.blend.table import ITSELF, Table, assign_slots


def table_of(statements):
    task = towns.task(statements)
    slots = assign_slots(task.graph, task.hider.copies)
    return task.graph, slots, Table(task.graph, slots)


def test_twins_and_copies_share_their_slots():
    statements = towns.triples(4)
    _, slots, table = table_of(statements | {(o, "<urn:fan>", s) for s, p, o in statements if p == LIKES})
    assert slots[KNOWS][0] == slots[KNOWS][1]
    assert slots["<urn:fan>"] == slots[LIKES][::-1]
    assert table.ones.nnz == table_of(statements)[2].ones.nnz
    assert table.ones.max() == 1


@pytest.mark.parametrize("name", [LIKES, KNOWS])
@pytest.mark.parametrize("left_out", [(), (KNOWS,)], ids=["dual", "primal"])
def test_ridge_weights_are_those_of_one_regression_per_column(name, left_out):
    graph, slots, table = table_of({t for t in towns.triples(3) if t[1] == name or t[1] not in left_out})
    slot = slots[name][0]
    weights = ridge.regress(table, flags(graph.sample, graph.size), 0, slot).toarray()

    ones = table.ones[np.flatnonzero(table.degree(slot))].toarray().astype(float)
    read = np.flatnonzero(ones.sum(axis=0) >= 2)
    column = read[table.column_slots[read] == slot][5]
    others = read[read != column]
    inputs = ones[:, others]
    penalties = np.diag(ridge.PENALTY + ridge.PENALTY_PER_ONE * inputs.sum(axis=0))
    expected = np.linalg.solve(inputs.T @ inputs + penalties, inputs.T @ ones[:, column])
    np.testing.assert_allclose(weights[column, others], expected, atol=1e-5)
    assert weights[column, column] == 0


def test_the_surest_path_to_a_country_leads_through_the_birthplace():
    _, slots, table = table_of(towns.triples())
    found = paths.mine(table, table.size, 0, slots[CITIZEN_OF])
    assert found.slots[0].tolist() == [slots[BORN_IN][0], slots[PART_OF][1]]
    assert found.confidences[0].max() > 0.95
    assert [slots[CITIZEN_OF][0], ITSELF] not in found.slots.tolist()


@pytest.mark.parametrize("step", [1, 97], ids=["by block", "by pair"])
def test_ways_are_counted_as_common_friends(step):
    graph, slots, table = table_of(towns.triples(4))
    people = graph.members
    walks = paths.Walks(table, np.array([slots[KNOWS]]), people, people, table.size)
    places, columns = np.divmod(np.arange(0, len(people) ** 2, step), len(people))
    confidences = np.full((1, paths.LEVELS[-1] + 1), 0.5, np.float32)
    features = walks.features(confidences, np.arange(len(people)), places, columns)
    knows = graph.relations[KNOWS].matrix(graph.size)[people][:, people].toarray()
    assert walks.product.quicker_by_pair(np.arange(len(people)), places, columns) == (step > 1)
    assert (features[4] == 0.5 * (knows @ knows)[places, columns]).all()


def test_the_most_similar_people_share_a_town():
    graph, _, table = table_of(towns.triples())
    similar = neighbours.similar_nodes(table, Effort(1e9, table.size, 5), None)[graph.members].tocoo()
    assert similar.nnz == 5 * len(graph.members)
    assert (graph.members[similar.row] != similar.col).all()
    ones, others = graph.nodes.take(graph.members[similar.row]), graph.nodes.take(similar.col)
    assert list(map(towns.town_of, ones)) == list(map(towns.town_of, others))


def test_a_kind_is_told_from_the_other_slots():
    lacking = towns.person(0)
    graph, slots, table = table_of({t for t in towns.triples() if t[:2] != (lacking, LIKES)})
    kinds = Kinds.fit(table, 0)
    fit = profiles(table, kinds.inputs) @ kinds.weights[slots[LIKES][0], :, 0]
    person, town = fit[graph.nodes.find([lacking, "<urn:town0>"])]
    assert person > 0.9
    assert abs(town) < 0.1


def test_the_networks_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    network = Network(*(random.normal(0, 0.3, array.shape) for array in Network.random(5, 2, random).arrays()))
    relations = np.array([0, 1, 1, 0, 1, 1], np.int32)
    batch = Examples(random.normal(size=(6, 5)), relations, relations, np.arange(6) < 2, random.random(6))

    def loss():
        odds = np.where(relations, *(network.log_odds(batch.features, r) for r in (1, 0))) + batch.offsets
        return np.mean(np.logaddexp(0, odds) - batch.hidden * odds)

    for field, array, gradient in zip(fields(network), network.arrays(), network.gradients(batch), strict=True):
        direction, before = random.normal(0, 1e-7, array.shape), loss()
        array += direction
        assert loss() - before == pytest.approx((gradient * direction).sum(), rel=1e-3), field.name
