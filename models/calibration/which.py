"""Which value an empty place lacks, if it lacks one.

A candidate's share in the chances of all the place's candidates says that. It does not depend on how needy the networks
take the entity to be, which they get wrong for a bare record. The share of the first choice is called its lead.
"""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Doubles, Mask

_LEADS = np.array([0.2, 0.5, 0.8, 1])
_PSEUDO_COUNT = 10
"""For the prior that a first choice with the lead x is right with probability x, if the value is listed at all."""


def _none() -> Doubles:
    return np.zeros(len(_LEADS))


@dataclass(frozen=True)
class Leads:
    """The places at one end that the hold-outs emptied, by their leads. Each counts for the two nearest `_LEADS`."""

    places: Doubles = field(default_factory=_none)
    expected: Doubles = field(default_factory=_none)
    """The sum of their leads."""
    right: Doubles = field(default_factory=_none)
    """Those whose first choice was a hidden value."""

    @classmethod
    def of(cls, leads: Doubles, is_right: Mask) -> "Leads":
        """Count some places."""
        weights = lead_weights(leads)
        return cls(weights.sum(axis=0), leads @ weights, is_right @ weights)

    def trust(self, leads: Doubles, listed: float) -> Doubles:
        """Give the factor that turns shares into chances, where the shortlist has this share of the hidden facts."""
        return np.interp(leads, _LEADS, (self.right + _PSEUDO_COUNT * listed) / (self.expected + _PSEUDO_COUNT)).clip(
            max=1
        )


def lead_weights(leads: Doubles) -> Doubles:
    """Shape (leads, `_LEADS`): how much each counts for each."""
    return np.column_stack([np.interp(leads, _LEADS, row) for row in np.eye(len(_LEADS))])
