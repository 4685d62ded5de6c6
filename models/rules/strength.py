"""What a rule's record says about its exceptions, and about the facts that take part in them."""

import numpy as np
from scipy.special import betaln, expit, logit

from ..arrays import Doubles, Integers, Mask

_SCORES = np.linspace(-4, 4, 161)
_PRIOR = -(_SCORES**2) / 2
_SPREAD = 1.8
"""Rates are logit-normal. In two of three rules they lie within a factor of six of their median."""
_TRUE_RATES = expit(logit(0.02) + _SPREAD * _SCORES)

_IF_WRONG, _IF_RIGHT = (10, 1), (0.3, 3)
"""Beta distributions of the share of its cases that a fact breaks. A right one's breaches come in families."""


def error_share(holds: int, breaks: int, strictness: float, error_rate: float) -> float:
    """Give the posterior probability that an exception is an error.

    A case is broken by an error or, unless the rule is strict, as a true exception. True exceptions tend to be the
    more frequent, so the rarer the exceptions are, the likelier they are errors.

    >>> [round(error_share(1000 - breaks, breaks, 0.3, 0.003), 1) for breaks in (1, 10, 100)]
    [0.9, 0.5, 0.3]
    """
    errors, true = expit(logit(error_rate) + _SPREAD * _SCORES)[:, None], np.append(0, _TRUE_RATES)
    rates = errors + (1 - errors) * true
    prior = np.append(strictness, (1 - strictness) * np.exp(_PRIOR) / np.exp(_PRIOR).sum())
    logs = _PRIOR[:, None] + breaks * np.log(rates) + holds * np.log1p(-rates)
    posterior = prior * np.exp(logs - logs.max())
    return min(float((posterior * errors / rates).sum() / (posterior.sum() + 1e-300)), 1)


def suspicion(facts: Integers, holds: Mask) -> Doubles:
    """Weigh the facts of each broken case by their other cases, as in spectrum-based fault localisation.

    `facts` has a row for each case. One that takes part in that breach alone weighs 1, one that takes part in many
    cases which hold weighs little, and one that is in many breaches and nothing else weighs much.
    """
    size, broken = facts.max(initial=0) + 1, facts[~holds]
    against, kept = (np.bincount(part.ravel(), minlength=size)[broken] for part in (broken, facts[holds]))

    def log_ratio(against: Integers | int, kept: Integers | int) -> Doubles:
        wrong, right = (betaln(a + against, b + kept) for a, b in (_IF_WRONG, _IF_RIGHT))
        return np.asarray(wrong - right)

    return np.asarray(np.exp((log_ratio(against, kept) - log_ratio(1, 0)).clip(-12, 12)))
