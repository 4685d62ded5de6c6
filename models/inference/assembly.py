"""Putting the targets' probabilities into the form that queries read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..arrays import NO_IDS, locate, maxima_by, pair_keys
from ..calibration.probabilities import Estimated
from ..data.aliases import aliases_of
from ..data.constraints import find_bans
from ..data.dataset import Dataset
from ..quantities.distributions import Regressor
from .axis import Axis
from .backgrounds import BaseRates
from .card import Outcome, model_card
from .learned import Fit, Learned, Scores
from .model import Model
from .overlay import Overlay
from .peer_groups import places_of
from .prediction import Prediction


def assemble(
    dataset: Dataset,
    fit: Fit,
    scores: Scores,
    predictions: Mapping[str, Prediction],
    outcomes: Mapping[str, Outcome],
    regressors: Mapping[str, Regressor],
) -> Model:
    """Make the model, in which each relation's prediction serves all of its names."""
    layout = dataset.layout
    spellings = {name: name for name in layout.known_as}
    spellings |= {
        name: dataset.schema.representative(name).property
        for name, family in layout.aliases.items()
        if family.property in layout.known_as
    }
    by_spelling = {
        name: _with_unstated(dataset, name, predictions[family])
        for name in sorted(set(spellings.values()))
        if (family := layout.resolve(name).property) in predictions
    }
    several = {name for rule in layout.implications for name in rule[:2]} | layout.symmetric | layout.aliases.keys()
    stored = {
        name: pairs
        for name, pairs in dataset.stored.items()
        if name in several or layout.resolve(name).property in several
    }
    inputs = {name: regressor.inputs for name, regressor in regressors.items()}
    learned = Learned(fit, dataset.graph.nodes, dataset.evidence, stored, inputs, scores, regressors)
    families = {name: layout.resolve(name) for name in sorted(spellings)}
    card, aliases = model_card(dataset, fit, outcomes), aliases_of(learned.nodes)
    return Model(families, by_spelling, dict(sorted(spellings.items())), card, lambda: learned, aliases)


def link_prediction(dataset: Dataset, estimated: Estimated) -> Prediction:
    """Keep one link target's probabilities."""
    table, axes, places = estimated.table, [], []
    for side, end in enumerate(table.ends[: 1 if table.symmetric else 2]):
        numbers = np.column_stack([table.factors[side], table.groups[side], end.exclusivity(), end.degrees])
        axes.append(Axis.of(dataset.graph.nodes, dataset.profiles.of_nodes, end.nodes, numbers.astype(np.float32)))
        whether = np.maximum(estimated.whether[side], table.sums(side))
        places.append(places_of(end, whether, maxima_by(table.cells[side], table.values, len(whether))))
    subjects, objects = axes[0], axes[-1]
    overlay = Overlay.of(*table.cells, table.values.astype(np.float32), (len(subjects), len(objects)), table.symmetric)
    communities = dataset.communities if table.lift else NO_IDS
    background = BaseRates(subjects, objects, table.affinity.astype(np.float32), communities, table.lift)
    single = table.ends[0].values != "many", table.ends[1].values != "many"
    return Prediction(subjects, objects, background, (overlay,), table.symmetric, *single, (places[0], places[-1]))


def _with_unstated(dataset: Dataset, name: str, prediction: Prediction) -> Prediction:
    """Add the pairs that were learned from as facts, but that the store lacks under this name."""
    if not (unstated := dataset.unstated.get(name)):
        return prediction
    family, flipped = dataset.layout.resolve(name)
    (subjects, objects), values = (unstated.subjects, unstated.objects)[:: -1 if flipped else 1], unstated.confidences
    if prediction.symmetric:
        subjects, objects, values = (
            np.append(subjects, objects),
            np.append(objects, subjects),
            np.append(values, values),
        )
    _, firsts = np.unique(pair_keys(subjects, objects), return_index=True)
    subjects, objects, values = subjects[firsts], objects[firsts], values[firsts]
    relation, bans = dataset.graph.relations[family], find_bans(dataset, family)
    rows, columns = locate(prediction.subjects.nodes, subjects), locate(prediction.objects.nodes, objects)
    kept = (rows >= 0) & (columns >= 0) & relation.holds(subjects, objects) & ~bans.rule_out(subjects, objects)
    kept &= ~np.isin(pair_keys(subjects, objects), bans.pairs)
    for is_single, holders, own in zip(
        (prediction.single_valued, prediction.inverse_single_valued), relation.ends(), (subjects, objects), strict=True
    ):
        if is_single:
            kept &= np.bincount(holders, minlength=dataset.graph.size)[own] == 1
    overlay = Overlay.of(
        rows[kept],
        columns[kept],
        values[kept],
        (len(prediction.subjects), len(prediction.objects)),
        prediction.symmetric,
    )
    return replace(prediction, overlays=(*prediction.overlays, overlay))
