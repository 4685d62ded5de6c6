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
    facts = graph.unbinned.get(name) or graph.relations.get(name) or ()
    card: dict[str, Any] = {
        "property": name,
        "aliases": sorted(
            "^" * family.flipped + alias for alias, family in aliases.items() if family.property == name != alias
        ),
        "facts": len(facts),
        "learned": prediction is not None,
    }
    if prediction is None or record is None:
        cause = "Its values are too few, or are names or identifiers" if len(facts) else "No member has it"
        return card | {"note": f"{cause}: there is nothing to learn, and it matches facts only."}
    traits = prediction.target.traits
    beats_popularity = record.quality.ndcg > record.popularity.ndcg
    note = None
    if record.held_out < _FEW_QUESTIONS:
        note = "Too few facts could be held out to judge its estimates."
    elif not beats_popularity:
        note = "On held-out facts the model does no better than ranking the values by popularity."
    return card | {
        "method": record.method,
        "subjects": len(prediction.subjects),
        "objects": len(prediction.objects),
        "symmetric": prediction.symmetric,
        "values": traits.values,
        "inverse_values": traits.inverse_values,
        "missing": traits.missing,
        "copies": list(record.copies),
        "held_out": record.held_out,
        "quality": _rounded(record.quality),
        "popularity": _rounded(record.popularity),
        "beats_popularity": beats_popularity,
        "calibration": [asdict(band) for band in record.bands],
        "note": note,
    }


def _rounded(quality: Quality) -> dict[str, float]:
    return {name: round(value, 4) for name, value in asdict(quality).items()}
