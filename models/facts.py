"""The facts that a model learns from, or is applied to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Facts:
    """Distinct triples, as positions in `terms`. The order of terms and triples has no effect on a model."""

    terms: Sequence[str]
    """In N-Triples syntax."""
    triples: NDArray[np.int32]
    """Shape (n, 3): subject, property, object."""
    entailed: NDArray[np.bool_]
    """Shape (n,): true for a triple that is not stored but follows from the ontology."""
    members: NDArray[np.int32]
    """The population."""
