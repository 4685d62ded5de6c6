"""What an update needs of a model. docs/format.md lists the keys."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, replace

from ..calibration.missing import Missing
from ..calibration.peers import NumberedTrait, Scope
from ..calibration.totals import Margins, Totals
from ..data.copies import Implication
from ..data.graph import Graph, Relation
from ..data.schema import Directed
from ..data.terms import Terms
from ..data.verdicts import Judgements
from ..inference.learned import Basis, Scores
from ..quantities.inputs import Input
from ..reranker.features import Fitted
from . import regressors
from .parts import ArrayNames, Json, Part

_NODES = "entities", "magnitudes", "members", "sample"
_SCORES = "entities", "stops", "values", "log_odds"


def encode(basis: Basis, put: ArrayNames) -> Json:
    """Write all but the signals' tables, which have a part of their own."""
    graph = basis.indexed

    def relations(own: Mapping[str, Relation]) -> Json:
        return {name: [*map(put, (*pairs.ends(), pairs.entailed)), pairs.symmetric] for name, pairs in own.items()}

    def totals(own: Totals) -> Json:
        margins = [{"nodes": put(one.nodes), "numbers": [*put.all(one.numbers).items()]} for one in own.margins]
        return {
            "missing": astuple(own.missing),
            "scopes": own.scopes,
            "margins": margins,
            "constants": [*own.constants.items()],
        }

    return {
        **{key: put(getattr(graph, key)) for key in _NODES},
        "properties": relations(graph.properties),
        "beside_blanks": [put.all(graph.blank_objects), put.all(graph.blank_subjects)],
        "paths": graph.paths,
        "usual": graph.usual,
        "qualifiers": sorted(graph.qualifiers),
        "steps": sorted(graph.steps),
        "aliases": graph.aliases,
        "judgements": [relations(own) for own in basis.judgements],
        "communities": put(basis.communities),
        "twins": basis.twins,
        "depth": basis.depth,
        "scores": {
            name: [own.slot, *(put(getattr(own, key)) for key in _SCORES)] for name, own in basis.scores.items()
        },
        "totals": {name: totals(own) for name, own in basis.totals.items()},
        "regressors": {name: regressors.encode(own, put) for name, own in basis.regressors.items()},
        "layer": {name: put.all(own) for name, own in basis.load_tables()[1].items()},
        "change": basis.change,
    }


def decode(
    one: Json,
    part: Part,
    terms: Terms,
    inputs: Mapping[str, list[tuple[Input, float]]],
    load_tables: Callable[[], Part],
) -> Basis:
    """Read it back."""
    get = part.arrays.__getitem__

    def relations(own: Json) -> dict[str, Relation]:
        return {
            name: Relation(get(first), get(second), get(third), last)
            for name, (first, second, third, last) in own.items()
        }

    def totals(own: Json) -> Totals:
        *missing, verdicts = own["missing"]
        scopes = [
            [Scope(NumberedTrait(*trait), [NumberedTrait(*each) for each in rest]) for trait, rest in end]
            for end in own["scopes"]
        ]
        margins = [Margins(get(end["nodes"]), part.all(dict(end["numbers"]))) for end in own["margins"]]
        return Totals(replace(Missing(*missing), verdicts=tuple(verdicts)), scopes, margins, dict(own["constants"]))

    def tables() -> tuple[Fitted, Fitted]:
        own = load_tables()
        return {name: own.all(keys) for name, keys in own.document.items()}, layer

    layer = {name: part.all(keys) for name, keys in one["layer"].items()}
    graph = Graph(
        terms,
        get(one["entities"]),
        get(one["magnitudes"]),
        get(one["members"]),
        get(one["sample"]),
        properties=relations(one["properties"]),
        relations={},
        blank_objects=part.all(one["beside_blanks"][0]),
        blank_subjects=part.all(one["beside_blanks"][1]),
        paths={name: [Directed(*leg) for leg in legs] for name, legs in one["paths"].items()},
        routes={},
        usual={name: [tuple(map(tuple, each)) for each in own] for name, own in one["usual"].items()},
        qualifiers=frozenset(one["qualifiers"]),
        steps=frozenset(one["steps"]),
        aliases={name: Directed(*family) for name, family in one["aliases"].items()},
    )
    return Basis(
        graph,
        Judgements(*map(relations, one["judgements"])),
        get(one["communities"]),
        [Implication(*rule) for rule in one["twins"]],
        one["depth"],
        {name: Scores(slot, *map(get, arrays)) for name, (slot, *arrays) in one["scores"].items()},
        {name: totals(own) for name, own in one["totals"].items()},
        {name: regressors.decode(own, part, inputs[name]) for name, own in one["regressors"].items()},
        tables,
        one["change"],
    )


def encode_tables(basis: Basis) -> Part:
    """Write the signals' tables."""
    put = ArrayNames()
    return Part({name: put.all(own) for name, own in basis.load_tables()[0].items()}, put.arrays)
