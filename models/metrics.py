"""How high hidden facts are ranked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Doubles, Floats, Integers, Keys, distinct, matches
from .bounds import strips


@dataclass(frozen=True)
class Quality:
    ndcg: float
    mrr: float
    hits_at_10: float

    @classmethod
    def of(cls, ranks: Doubles) -> "Quality":
        """A miss has an infinite rank."""
        if not len(ranks):
            return cls(0.0, 0.0, 0.0)
        return cls(ndcg(ranks), float(np.mean(1 / ranks)), float(np.mean(ranks <= 10)))


def ndcg(ranks: Doubles, depth: float = np.inf) -> float:
    """With one right answer to each question, the ideal gain is 1."""
    return float(np.mean((ranks <= depth) / np.log2(1 + ranks)))


def filtered_ranks(
    score_rows: Callable[[Integers], Floats], width: int, rows: Integers, columns: Integers, asked: Keys
) -> Doubles:
    """The ranks of the `asked` ones among the hidden facts (rows, columns), which are sorted by row.

    A fact competes with the entries of its row that are above 0 and not hidden facts themselves. Ties share their
    mean rank, and a score of 0 is a miss.
    """
    ranks = np.full(len(asked), np.inf)
    for part in strips(distinct(rows[asked]), width):
        scores = score_rows(part)
        lines, questions = matches(rows[asked], part)
        own = scores[lines, columns[asked[questions]]]
        others, facts = matches(rows, part)
        scores[others, columns[facts]] = 0
        for line, question, score in zip(lines.tolist(), questions.tolist(), own, strict=True):
            if score > 0:
                rivals = scores[line]
                ranks[question] = 1 + (np.count_nonzero(rivals > score) + np.count_nonzero(rivals >= score)) / 2
    return ranks
