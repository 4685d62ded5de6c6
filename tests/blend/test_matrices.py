"""The sparse shortcuts agree with plain dense arithmetic."""

import numpy as np
import pytest
from scipy import sparse

from withprob.models.blend.matrices import entries, largest_per_row, renumber, runs
from withprob.models.blend.product import Product


def random_matrix(shape, density, seed=0):
    random = np.random.default_rng(seed)
    return sparse.random_array(
        shape, density=density, format="csr", dtype=np.float32, rng=random, data_sampler=random.standard_normal
    )


@pytest.mark.parametrize("count", [1, 7, 1000, np.arange(40) % 9 + 1])
def test_the_largest_stored_entries_of_each_row_are_kept(count):
    source = sparse.csr_array(random_matrix((40, 300), 0.5).multiply(np.tri(40, 300, 3)))
    source.eliminate_zeros()
    kept = largest_per_row(source, count)
    for row, wanted in enumerate(np.broadcast_to(count, 40)):
        assert sorted(kept[[row]].data) == sorted(source[[row]].data)[-wanted:]
    assert (kept.toarray() == source.toarray() * (kept.toarray() != 0)).all()


@pytest.mark.parametrize("density", [0, 0.001, 0.5])
def test_entries_are_read_at_any_density(density):
    source = random_matrix((50, 400), density)
    rows, columns = np.append(source.tocoo().row[:20], [0, 49]), np.append(source.tocoo().col[:20], [399, 0])
    assert (entries(source, rows, columns) == source.toarray()[rows, columns]).all()


@pytest.mark.parametrize(("pairs_per_row", "by_pair"), [(1, True), (200, False)])
def test_a_product_gives_the_same_entries_by_pair_and_by_block(pairs_per_row, by_pair):
    product = Product(random_matrix((30, 60), 0.2), random_matrix((200, 60), 0.2, seed=1))
    rows = np.arange(3, 30, 2)
    places = np.arange(len(rows)).repeat(pairs_per_row)
    columns = np.random.default_rng(0).integers(0, 200, len(places))
    dense = product.left.toarray() @ product.right.toarray().T
    assert product.quicker_by_pair(rows, places, columns) == by_pair
    np.testing.assert_allclose(product.at(rows, places, columns), dense[rows[places], columns], atol=1e-5)
    np.testing.assert_allclose(product.row_sums(), dense.sum(axis=1), atol=1e-4)


def test_a_product_is_thinned_to_its_budget():
    product = Product(random_matrix((100, 60), 0.5), random_matrix((200, 60), 0.5, seed=1))
    budget = product.steps.sum() / 5
    assert budget / 2 < product.with_shorter_columns(budget).steps.sum() <= budget
    assert budget / 2 < product.with_shorter_rows(budget).steps.sum() <= 1.2 * budget


def test_runs_cover_everything_once_and_pass_the_limit_by_one_item_at_most():
    costs = np.random.default_rng(0).pareto(1, 200)
    parts = [costs[run] for run in runs(costs, 20)]
    assert (np.concatenate(parts) == costs).all()
    assert max(part[1:].sum() for part in parts) <= 20
    assert list(runs(np.array([]), 3)) == []


@pytest.mark.parametrize("bound", [10, 10**9])
def test_renumbering_keeps_the_order(bound):
    distinct, numbers = renumber(np.array([7, 2, 7, 9]), bound)
    assert (distinct.tolist(), numbers.tolist()) == ([2, 7, 9], [1, 0, 1, 2])
