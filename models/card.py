"""What a model says about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .calibration import Band
from .graph import Graph
from .judging import Verdict
from .metrics import Quality
from .prediction import Prediction
from .schema import Directed

_FEW_QUESTIONS = 20


@dataclass(frozen=True)
class Record:
    """How one family did on the held-out facts."""

    method: str
    held_out: int
    quality: Quality
    popularity: Quality
    bands: tuple[Band, ...]
    copies: tuple[str, ...]

    @classmethod
    def of(cls, method: str, verdict: Verdict, copies: Sequence[str]) -> "Record":
        bands = tuple(verdict.fit.bands)
        return cls(method, verdict.questions, verdict.quality, verdict.popularity, bands, tuple(copies))


def family_card(
    name: str, graph: Graph, aliases: Mapping[str, Directed], prediction: Prediction | None, record: Record | None
) -> dict[str, Any]:
    """For the family of the property `name`, and in its direction."""
    family, flipped = aliases.get(name, Directed(name))
    facts = graph.unbinned.get(family) or graph.relations.get(family) or ()
    card: dict[str, Any] = {
        "property": name,
        "aliases": sorted(
            "^" * (other.flipped != flipped) + alias
            for alias, other in aliases.items()
            if other.property == family and alias != name
        ),
        "facts": len(facts),
        "learned": prediction is not None,
    }
    if prediction is None or record is None:
        cause = "Its values are too few, or are names or identifiers" if len(facts) else "No member has it"
        return card | {"note": f"{cause}: there is nothing to learn, and it matches facts only."}
    traits = prediction.target.traits
    order = -1 if flipped else 1
    subjects, objects = (prediction.subjects, prediction.objects)[::order]
    values, inverse_values = (traits.values, traits.inverse_values)[::order]
    beats_popularity = record.quality.ndcg > record.popularity.ndcg
    note = None
    if record.held_out < _FEW_QUESTIONS:
        note = "Too few facts could be held out to judge its estimates."
    elif not beats_popularity:
        note = "On held-out facts the model does no better than ranking the values by popularity."
    return card | {
        "method": record.method,
        "subjects": len(subjects),
        "objects": len(objects),
        "symmetric": prediction.symmetric,
        "values": values,
        "inverse_values": inverse_values,
        "missing": traits.missing,
        "copies": [_reversed(copy) if flipped else copy for copy in record.copies],
        "held_out": record.held_out,
        "quality": _rounded(record.quality),
        "popularity": _rounded(record.popularity),
        "beats_popularity": beats_popularity,
        "calibration": [asdict(band) for band in record.bands],
        "note": note,
    }


def _reversed(path: str) -> str:
    return path[1:] if path.startswith("^") else f"^{path}"


def _rounded(quality: Quality) -> dict[str, float]:
    return {name: round(value, 4) for name, value in asdict(quality).items()}
