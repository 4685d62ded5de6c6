"""From a score, and how many facts each end has, to the odds of being a hidden fact."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Floats, Integers
from .rates import Link

_MOST_SEGMENTS = 7
_FACTS_PER_SEGMENT = 25
_LEAST_SLOPE = 0.02
_REACH = 12.0
"""How far the curve is drawn on either side of a zero score, in `asinh(score / unit)`."""


class Examples(NamedTuple):
    scores: Floats
    subject_degrees: Integers
    object_degrees: Integers
    weights: Doubles
    """How many pairs each stands for."""

    @classmethod
    def join(cls, parts: "list[Examples]") -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Curve:
    """Log odds that are a sum: a rising, piecewise linear function of the squashed score, and a term for each end."""

    unit: float
    knots: Doubles
    slopes: Doubles
    subject_weights: Doubles
    object_weights: Doubles
    intercept: float

    def of_scores(self, scores: Floats | Doubles) -> Doubles:
        return _ramps(scores, self.unit, self.knots) @ self.slopes + self.intercept

    def of_subjects(self, degrees: Integers) -> Doubles:
        return _degree_terms(degrees) @ self.subject_weights

    def of_objects(self, degrees: Integers) -> Doubles:
        return _degree_terms(degrees) @ self.object_weights

    def logits(self, examples: Examples) -> Doubles:
        ends = self.of_subjects(examples.subject_degrees) + self.of_objects(examples.object_degrees)
        return self.of_scores(examples.scores) + ends

    def link(self, factor: float, power: float) -> Link:
        scores = self.unit * np.sinh(np.linspace(-_REACH, _REACH, 481))
        return Link(scores, bounded_exp(power * self.of_scores(scores) + np.log(factor), 1e-16, 1e6))


def bounded_exp(logs: Doubles, least: float, most: float) -> Doubles:
    """Keeps a product of three such numbers within float32's range."""
    bounded: Doubles = np.exp(np.clip(logs, np.log(least), np.log(most)))
    return bounded


def fit_curve(hidden: Examples, unknown: Examples, symmetric: bool, prior_odds: float) -> Curve:
    """A weighted logistic regression.

    With few hidden facts it stays near its prior: odds that are `prior_odds` on average, and rise with the score
    and with popularity.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    sizes = np.abs(hidden.scores[hidden.scores != 0])
    unit = float(np.median(sizes)) / 8 if len(sizes) else 0.01
    squashed = np.arcsinh(hidden.scores[hidden.scores > 0].astype(np.float64) / unit)
    segments = min(len(squashed) // _FACTS_PER_SEGMENT, _MOST_SEGMENTS)
    # The last knots lie closer together, since that is where the probabilities that people read come from.
    inner = np.quantile(squashed, 1 - np.linspace(1, 0, segments + 1)[1:-1] ** 1.5) if segments > 1 else np.empty(0)
    knots = np.unique(np.concatenate([[-_REACH, 0, _REACH], np.clip(inner, 0, _REACH)]))
    count = len(knots) - 1

    examples = Examples.join([hidden, unknown])
    ends = [_degree_terms(examples.subject_degrees), _degree_terms(examples.object_degrees)]
    ends = [ends[0] + ends[1]] if symmetric else ends
    design = np.column_stack([_ramps(examples.scores, unit, knots), *ends, np.ones(len(examples.scores))])
    labels = np.arange(len(design)) < len(hidden.scores)

    prior = np.array([_LEAST_SLOPE, *[0.7] * (count - 1), *[0.3, 0, 0] * len(ends), 0])
    average = unknown.weights @ np.exp(design[~labels] @ prior) / unknown.weights.sum() if len(unknown.weights) else 1
    prior[-1] = np.log(prior_odds / average)
    precision = np.diag([*[1.0] * count, *[2.0, 10.0, 0.3] * len(ends), 0.05])
    bends = np.diff(np.eye(len(prior))[1:count], axis=0)
    precision += 4 * bends.T @ bends

    # Centring and scaling the columns lets the optimiser finish in a few dozen steps.
    centre = np.append(design[labels, :-1].mean(axis=0) if labels.any() else np.zeros(len(prior) - 1), 0)
    scale = 1 / np.sqrt(((design[labels] - centre) ** 2).sum(axis=0) + precision.diagonal())
    change = np.diag(scale)
    change[-1] -= centre * scale

    def loss(point: Doubles) -> tuple[float, Doubles]:
        weights = change @ point
        logits, offset = design @ weights, weights - prior
        value = examples.weights @ np.logaddexp(0, np.where(labels, -logits, logits)) + offset @ precision @ offset / 2
        return value, change.T @ (design.T @ (examples.weights * (expit(logits) - labels)) + precision @ offset)

    limits = [(_LEAST_SLOPE / size if i < count else None, None) for i, size in enumerate(scale)]
    start = np.linalg.solve(change, prior)
    fitted = change @ minimize(loss, start, jac=True, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-7}).x
    return Curve(unit, knots, fitted[:count], fitted[count : count + 3], fitted[-4:-1], float(fitted[-1]))


def _ramps(scores: Floats | Doubles, unit: float, knots: Doubles) -> Doubles:
    """How much of each segment lies between zero and the squashed score."""
    squashed = np.arcsinh(scores.astype(np.float64) / unit)[:, None]
    ramps: Doubles = np.clip(squashed, knots[:-1], knots[1:]) - np.clip(0, knots[:-1], knots[1:])
    return ramps


def _degree_terms(degrees: Integers) -> Doubles:
    logs = np.log(np.maximum(degrees, 1))
    return np.column_stack([logs, logs**2 / 4, degrees == 0])
