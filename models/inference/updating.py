"""A model after a small change. Only the pairs of the changed nodes are scored, and only for the targets in demand."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Doubles, Floats, Ids, Mask, flags, locate
from ..calibration.constraints import hierarchies
from ..calibration.probabilities import Listed, ends_of, estimate_together
from ..calibration.totals import Tally, Totals
from ..calibration.whether import End
from ..data.change import Change
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..parallel import Workers
from ..quantities.distributions import Regressor
from ..reranker.candidates import oriented, plan_around, propose
from ..reranker.features import BoundSignals, Fitted, Shortlist, signal_named
from ..signals.base import Settings
from .assembly import assemble, link_prediction
from .card import recounted
from .lazy import Lazy
from .learned import Basis, Learned, Scores
from .model import Model, OutdatedError
from .prediction import Prediction
from .quantities import quantity_after
from .scoring import log_odds_of
from .splicing import spliced

_MOST_CHANGE = 0.02
"""The share of the facts that may change, over any number of updates, before all pairs are to be scored again."""


class _Loaded(NamedTuple):
    """What all updates of one model start from."""

    schema: Schema
    dataset: Dataset
    signals: Callable[[], BoundSignals]


_LOADED: WeakKeyDictionary[Learned, _Loaded] = WeakKeyDictionary()


def basis_of(model: Model) -> Basis:
    """Raise `OutdatedError` for a model of an earlier format."""
    if (basis := model.learned.basis) is None:
        raise OutdatedError
    return basis


def is_small(model: Model, change: Change) -> bool:
    """Tell whether a change may be followed by `update` for good, rather than by scoring everything."""
    return _share(basis_of(model), change) <= _MOST_CHANGE


def update(model: Model, change: Change, schema: Schema) -> Model:
    """Give the model after a change. It keeps its verdicts, its joined names and its way of reading the facts."""
    basis, fit, loaded = basis_of(model), model.learned.fit, _loaded(model.learned, basis_of(model), schema)
    dataset, layout = loaded.dataset.after(change), fit.layout
    parameters = Lazy(
        fit.parameters, lambda name: signal_named(name).follow(fit.parameters[name], dataset.evidence, dataset.changed)
    )
    signals = cache(lambda: loaded.signals().after(dataset.evidence, dataset.changed, parameters))
    names = [name for name in dataset.open_targets() if name in basis.totals]
    links = _Links(model, basis, dataset, signals)
    groups = {
        name: tuple(group)
        for group in hierarchies(dataset, [*filter(basis.scores.__contains__, names)])
        for name in group
    }
    together = cache(links.estimated)

    def worked_out(name: str) -> _Target:
        if name in groups:
            return together(groups[name])[name]
        totals, target = basis.totals[name], layout.targets[name]
        end = End(dataset, target, 0, totals.missing, totals.scopes[0])
        earlier = _earlier(model, name), model.learned.evidence.numbers[end.slot], basis.regressors[name]
        prediction, regressor = quantity_after(*earlier, dataset, target, end, fit.options.seed)
        return _Target(prediction, totals, regressor)

    def load_tables() -> tuple[Fitted, Fitted]:
        return (signals().tables, signals().layer) if fit.ensemble else ({}, {})

    names = [name for name in names if name in groups or dataset.has_numbers(name)]
    targets = Lazy(names, worked_out)
    later = replace(
        basis,
        indexed=dataset.indexed,
        judgements=dataset.judgements,
        communities=dataset.communities,
        scores=Lazy(groups, links.scores),
        totals=Lazy(names, lambda name: targets[name].totals),
        regressors=Lazy(
            (name for name in names if name not in groups), lambda name: cast(Regressor, targets[name].regressor)
        ),
        load_tables=load_tables,
        change=_share(basis, change),
    )
    predictions = Lazy(names, lambda name: targets[name].prediction)
    updated = assemble(dataset, replace(fit, parameters=parameters), predictions, recounted(model.card, dataset), later)
    _LOADED[updated.learned] = _Loaded(schema, dataset, signals)
    return updated


def _earlier(model: Model, relation: str) -> Prediction:
    prediction = model.estimates(model.learned.fit.layout.known_as[relation])
    assert prediction is not None
    return prediction


def _share(basis: Basis, change: Change) -> float:
    return basis.change + len(change) / max(sum(map(len, basis.indexed.properties.values())), 1)


def _loaded(learned: Learned, basis: Basis, schema: Schema) -> _Loaded:
    if (loaded := _LOADED.get(learned)) is None or (loaded.schema is not schema and loaded.schema != schema):
        fit, evidence, tables = learned.fit, learned.evidence, basis.load_tables()
        dataset = Dataset.restored(basis.indexed, basis.judgements, schema, fit.layout, evidence, basis.communities)
        bind = partial(BoundSignals, evidence, fit.parameters, fit.signals, Settings(fit.layout.predicted), Workers())
        loaded = _LOADED[learned] = _Loaded(schema, dataset, cache(partial(bind, *tables)))
    return loaded


class _Target(NamedTuple):
    prediction: Prediction
    totals: Totals
    regressor: Regressor | None = None


@dataclass(frozen=True, eq=False)
class _Links:
    """The link targets of an update."""

    model: Model
    basis: Basis
    dataset: Dataset
    signals: Callable[[], BoundSignals]
    _rescored: dict[str, tuple[Shortlist, Floats]] = field(default_factory=dict)

    def scores(self, name: str) -> Scores:
        """Give a target's whole shortlist."""
        return self.basis.scores[name].replaced(self._is_changed(), *self._scored(name))

    def estimated(self, names: tuple[str, ...]) -> dict[str, _Target]:
        """Work out the probabilities of one of the `hierarchies`."""
        missing, listed, whole = {name: self.basis.totals[name].missing for name in names}, {}, {}
        for name in names:
            listed[name], whole[name] = self._listed(name)
        found = estimate_together(self.dataset, listed, self.basis.twins, self.model.learned.fit.records, missing)
        return {
            name: _Target(
                link_prediction(self.dataset, own, spliced(_earlier(self.model, name), own.table, whole[name])),
                own.totals,
            )
            for name, own in found.items()
        }

    def _scored(self, name: str) -> tuple[Shortlist, Floats]:
        if name not in self._rescored:
            self._rescored[name] = self._score(name)
        return self._rescored[name]

    def _score(self, name: str) -> tuple[Shortlist, Floats]:
        """The pairs that the changed nodes had, and those that they propose now, with their log odds."""
        dataset, fit = self.dataset, self.model.learned.fit
        pairs, log_odds = self.basis.scores[name].around(self._is_changed())
        if not (fit.ensemble and fit.curve):
            return pairs, log_odds
        plan = plan_around(dataset, dataset.layout.slots[name], dataset.changed, self.basis.depth)
        pairs = pairs[dataset.admits(pairs.slots, pairs.entities, pairs.values)]
        pairs = oriented(dataset, Shortlist.join([pairs, propose(dataset, self.signals(), plan, Workers())[0]]))
        pairs = pairs[np.unique(pairs.keys(dataset.graph.size), return_index=True)[1]]
        return pairs, log_odds_of(dataset, self.signals(), pairs, fit.ensemble.log_odds, fit.curve, Workers())

    def _listed(self, name: str) -> tuple[Listed, Mask]:
        """Those pairs and their rivals at the other end. Also give the nodes of which that is every pair."""
        dataset, totals, is_changed = self.dataset, self.basis.totals[name], self._is_changed()
        target, (pairs, log_odds) = dataset.layout.targets[name], self._scored(name)
        ends, is_whole = ends_of(dataset, target, totals.missing, totals.scopes), is_changed.copy()
        both = Shortlist.join([self.basis.scores[name].around(is_changed)[0], pairs])
        for end, nodes in zip(ends[:: -1 if target.more_objects else 1], (both.entities, both.values), strict=True):
            is_whole[nodes] |= flags(end.nodes[end.has_rivalry()], len(is_whole))[nodes]
        rivals, theirs = self.basis.scores[name].around(is_whole)
        is_kept = ~(is_changed[rivals.entities] | is_changed[rivals.values])
        pairs, log_odds = Shortlist.join([pairs, rivals[is_kept]]), np.append(log_odds, theirs[is_kept])
        return Listed(ends, pairs, log_odds, Tally(ends, totals, is_whole), partial(self._ceilings, name)), is_whole

    def _ceilings(self, name: str, subjects: Ids, objects: Ids) -> Doubles:
        """A rival may only fall, since the room at its far end is not known here."""
        earlier, is_changed = _earlier(self.model, name), self._is_changed()
        rows, columns = locate(earlier.subjects.nodes, subjects), locate(earlier.objects.nodes, objects)
        is_rival = ~(is_changed[subjects] | is_changed[objects]) & (rows >= 0) & (columns >= 0)
        ceilings = np.ones(len(subjects))
        ceilings[is_rival] = replace(earlier, overlays=earlier.overlays[:1]).pairs(rows[is_rival], columns[is_rival])
        return ceilings

    def _is_changed(self) -> Mask:
        return flags(self.dataset.changed, self.dataset.graph.size)
