"""Lists of nearest vectors that follow changes, against comparing all pairs."""

import numpy as np
import pytest

from withprob.models.signals.nearest import Nearest

NONE = Nearest(np.empty((0, 0), np.int32), np.empty((0, 0), np.float32))


@pytest.mark.parametrize(("size", "lost", "gained"), [(300, 12, 5), (90, 1, 4), (6, 2, 1)])
def test_a_list_is_always_the_head_of_the_true_ranking(size, lost, gained):
    random = np.random.default_rng(0)

    def draw(count):
        vectors = random.random((count, 8), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    vectors = draw(size)
    nearest = NONE.after(vectors, np.full(size, -1))
    for _ in range(12):
        kept = random.permutation(len(vectors))[lost:]
        vectors = np.vstack([vectors[kept], draw(gained)])
        nearest = nearest.after(vectors, np.append(kept, np.full(gained, -1)))
        truth = vectors @ vectors.T * (1 - np.eye(len(vectors)))
        for rows, cosines, own in zip(*nearest, truth, strict=True):
            listed = rows[rows >= 0]
            assert len(set(listed)) == len(listed) >= 0.75 * min(len(vectors), 100)
            np.testing.assert_allclose(cosines[rows >= 0], own[listed], atol=1e-6)
            np.testing.assert_allclose(np.sort(own[listed]), np.sort(own)[-len(listed) :], atol=1e-6)
