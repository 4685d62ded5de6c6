"""The prediction of a number or date: each entity's distribution, spread over the values that the data has."""

from typing import Any

import numpy as np

from ..arrays import Doubles, Integers, locate, split_keys
from ..calibration.missing import Missing
from ..calibration.records import Record
from ..calibration.whether import End
from ..calibration.which import Leads
from ..data.constraints import find_bans
from ..data.dataset import Dataset
from ..data.quantities import bin_numbers
from ..data.targets import Target
from ..quantities import distributions
from ..quantities.inputs import Input
from ..saturation import ALMOST_ONE
from ..validation.metrics import Quality, is_better
from .axis import Axis
from .backgrounds import Distributions
from .card import Outcome, is_mostly_lacking
from .overlay import Overlay
from .peer_groups import places_of
from .places import Places
from .prediction import Prediction

_MOST_QUESTIONS = 3000


def quantity_prediction(
    dataset: Dataset, target: Target, end: End, missing: Missing, seed: int
) -> tuple[Prediction, Outcome, list[tuple[Input, float]]]:
    """Give the prediction, its record for the card, and the inputs that it rests on most."""
    graph, relation, bans = dataset.graph, dataset.graph.relations[target.name], find_bans(dataset, target.name)
    fitted = distributions.predict_quantity(_without_route(dataset, target.name).evidence, end.slot, end.nodes, seed)
    whether = end.by_peers_alone()
    totals = whether * end.shortfalls * ALMOST_ONE

    magnitudes = graph.magnitudes_of(target.name)
    values, uses = np.unique(relation.objects[~np.isnan(magnitudes[relation.objects])], return_counts=True)
    # A declared datatype or list of values is applied to all subjects, since a distribution cannot tell them apart.
    allowed = np.diff(bans.objects[values].indptr) == 0
    values, uses = values[allowed | ~allowed.any()], uses[allowed | ~allowed.any()]
    points, ranks = np.unique(fitted.scale(magnitudes[values]), return_inverse=True)
    edges = np.concatenate([[-1e300], (points[1:] + points[:-1]) / 2, [1e300]])
    shares = (uses / np.bincount(ranks, uses)[ranks]).astype(np.float32)
    background = Distributions(
        (totals * allowed.any()).astype(np.float32),
        fitted.locations,
        fitted.spreads,
        fitted.errors,
        distributions.LEVELS,
        edges[ranks],
        edges[ranks + 1],
        shares,
        fitted.scale.unit,
        dataset.layout.notation(target.name),
    )
    subjects, objects = split_keys(np.union1d(relation.keys(), bans.pairs))
    rows, columns = locate(end.nodes, subjects), locate(values, objects)
    inside = (rows >= 0) & (columns >= 0)
    overlay = Overlay.of(
        rows[inside], columns[inside], np.zeros(inside.sum(), np.float32), (len(end.nodes), len(values)), False
    )
    numbers = np.column_stack([np.zeros((len(totals), 2)), end.exclusivity(), end.degrees]).astype(np.float32)
    axes = Axis.of(graph.nodes, dataset.profiles.of_nodes, end.nodes, numbers), Axis.plain(graph.nodes, values)
    places = places_of(end, whether, np.zeros(len(totals))), Places()
    prediction = Prediction(*axes, background, (overlay,), False, target.values[0] != "many", False, places)
    record, figures = _judge(dataset, target, end, fitted)
    return (
        prediction,
        Outcome(record, missing, (len(end.nodes), len(values)), is_mostly_lacking(end), figures),
        fitted.inputs,
    )


def _without_route(dataset: Dataset, name: str) -> Dataset:
    """Those that have a path's value have the entity that gives it away, and those that lack it do not."""
    if not (legs := dataset.graph.paths.get(name)):
        return dataset
    first = dataset.layout.resolve(legs[0].property).property
    hidden = {first, *(rule.conclusion for rule in dataset.layout.implications if rule.premise == first)}
    return dataset.with_relations(
        {each: pairs for each, pairs in dataset.graph.relations.items() if each not in hidden}
    )


def _judge(
    dataset: Dataset, target: Target, end: End, fitted: distributions.Distributions
) -> tuple[Record, dict[str, Any]]:
    """No holder's distribution rests on its own value, so each is a question: how high does its quantile bin rank?"""
    magnitudes = dataset.evidence.numbers[end.slot].of_nodes(end.nodes)
    asked = np.flatnonzero(~np.isnan(magnitudes))
    asked, edges = asked[:: 1 + len(asked) // _MOST_QUESTIONS], np.array(dataset.layout.edges[target.name])
    errors = (fitted.scale(edges) - fitted.locations[asked, None]) / fitted.spreads[asked, None]
    chances = np.diff(np.interp(errors, fitted.errors, distributions.LEVELS), axis=1, prepend=0, append=1)
    answers = bin_numbers(edges.tolist(), magnitudes[asked])
    ranks = _ranks(chances, answers)
    others = np.bincount(answers, minlength=len(edges) + 1)
    by_popularity = _ranks(np.broadcast_to(others, chances.shape), answers)
    qualities = Quality.of(ranks), Quality.of(by_popularity)
    record = Record(0.1, 1, None, 0, (Leads(), Leads()), len(asked), *qualities, is_better(ranks, by_popularity))
    medians = fitted.scale.undo(
        fitted.locations + fitted.spreads * np.interp(0.5, distributions.LEVELS, fitted.errors)
    )[asked]
    misses = [
        float(f"{np.abs(magnitudes[asked] - guess).mean():.4g}") for guess in (medians, np.median(magnitudes[asked]))
    ]
    return record, {"error": misses[0], "error_of_overall_median": misses[1]}


def _ranks(scores: Doubles | Integers, answers: Integers) -> Doubles:
    own = scores[np.arange(len(answers)), answers][:, None]
    return np.asarray(((scores > own).sum(axis=1) + (scores >= own).sum(axis=1) + 1) / 2)
