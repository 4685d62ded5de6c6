"""The `auto` method: several cheap signals, blended by a small network that is fitted on hidden facts."""

from .learner import Blend, apply, fit
from .reasons import explain

__all__ = ["Blend", "apply", "explain", "fit"]
