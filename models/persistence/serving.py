"""What queries need of a model: its terms, candidates, shortlists and base rates. docs/format.md lists the keys."""

from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from ..data.aliases import Aliases, with_aliases
from ..data.schema import Directed
from ..data.terms import Terms
from ..data.traits import Trait
from ..inference.axis import Axis
from ..inference.backgrounds import BaseRates, Distributions
from ..inference.model import Model
from ..inference.overlay import Lines, Overlay
from ..inference.places import Group, Places
from ..inference.prediction import Prediction
from .parts import ArrayNames, Json, Part

if TYPE_CHECKING:
    from ..inference.learned import Learned

_PLACES = "positions", "numbers", "whether"


def encode(model: Model, terms: Terms) -> Part:
    """Write a model whose nodes are these terms."""
    put = ArrayNames()

    def axis(one: Axis) -> Json:
        return {
            "profiles": put(one.profiles),
            "codes": put(one.codes),
            "exceptions": put(one.exceptions),
            "numbers": put(one.numbers),
        }

    def lines(one: Lines) -> Json:
        return {
            "height": one.height,
            "rows": put(one.filled),
            "stops": put(one.stops),
            "columns": put(one.columns),
            "values": put(one.values),
        }

    def places(one: Places) -> Json:
        groups = [astuple(group) for group in one.groups]
        return {"groups": groups, **{key: put(getattr(one, key)) for key in _PLACES}}

    def background(one: object) -> Json:
        if isinstance(one, BaseRates):
            return {"affinity": put(one.affinity), "communities": put(one.communities), "lift": one.lift}
        assert isinstance(one, Distributions)
        return {
            "totals": put(one.totals),
            "locations": put(one.locations),
            "spreads": put(one.spreads),
            "errors": put(one.errors),
            "levels": put(one.levels),
            "lower": put(one.lower),
            "upper": put(one.upper),
            "shares": put(one.shares),
            "unit": one.unit,
            "notation": one.notation,
        }

    estimates = {
        name: {
            "subjects": axis(one.subjects),
            "objects": axis(one.objects),
            "background": background(one.background),
            "overlays": [
                {"by_subject": lines(layer.by_row), "by_object": lines(layer.by_column)} for layer in one.overlays
            ],
            "symmetric": one.symmetric,
            "single_valued": [one.single_valued, one.inverse_single_valued],
            "places": [places(own) for own in one.places],
        }
        for name, one in model.predictions.items()
    }
    properties = {
        name: {"family": family.property, "flipped": family.flipped, "estimates": model.spellings[name]}
        for name, family in model.families.items()
    }
    document = {"terms": encode_terms(terms, put), "properties": properties, "estimates": estimates}
    if own := model.aliases:
        document["aliases"] = {"names": encode_terms(own.names, put), "usual": put(own.usual), "bare": put(own.is_bare)}
    return Part(document, put.arrays)


def decode(part: Part, card: Mapping[str, Any], load_learned: "Callable[[Terms], Learned]") -> Model:
    """Read a model. The arrays are used in place, so they may be mapped read-only."""
    document, get = part.document, part.arrays.__getitem__
    own = document.get("aliases")
    aliases = own and Aliases(decode_terms(own["names"], part), get(own["usual"]), get(own["bare"]))
    terms = with_aliases(decode_terms(document["terms"], part), aliases)

    def axis(one: Json) -> Axis:
        return Axis(terms, get(one["profiles"]), get(one["codes"]), get(one["exceptions"]), get(one["numbers"]))

    def lines(one: Json) -> Lines:
        return Lines(one["height"], get(one["rows"]), get(one["stops"]), get(one["columns"]), get(one["values"]))

    def places(one: Json) -> Places:
        groups = (
            Group(Trait(*scope), condition and Trait(*condition), *rest) for scope, condition, *rest in one["groups"]
        )
        return Places(tuple(groups), *(get(one[key]) for key in _PLACES))

    def distributions(one: Json) -> Distributions:
        keys = "totals", "locations", "spreads", "errors", "levels", "lower", "upper", "shares"
        return Distributions(**{key: get(one[key]) for key in keys}, unit=one["unit"], notation=one.get("notation"))

    def prediction(one: Json) -> Prediction:
        subjects, objects, dense = axis(one["subjects"]), axis(one["objects"]), one["background"]
        return Prediction(
            subjects,
            objects,
            BaseRates(subjects, objects, get(dense["affinity"]), get(dense["communities"]), dense["lift"])
            if "affinity" in dense
            else distributions(dense),
            tuple(Overlay(lines(layer["by_subject"]), lines(layer["by_object"])) for layer in one["overlays"]),
            one["symmetric"],
            *one["single_valued"],
            *([tuple(map(places, one["places"]))] if "places" in one else []),
        )

    return Model(
        {name: Directed(one["family"], one["flipped"]) for name, one in document["properties"].items()},
        {name: prediction(one) for name, one in document["estimates"].items()},
        {name: one["estimates"] for name, one in document["properties"].items()},
        card,
        lambda: load_learned(terms),
        aliases,
    )


def encode_terms(terms: Terms, put: ArrayNames) -> Json:
    """Write a list of terms."""
    return {
        "text": put(terms.text),
        "starts": put(terms.starts),
        "hashes": put(terms.hashes),
        "by_hash": put(terms.by_hash),
    }


def decode_terms(document: Json, part: Part) -> Terms:
    """Read a list of terms."""
    return Terms(*(part.arrays[document[key]] for key in ("text", "starts", "hashes", "by_hash")))
