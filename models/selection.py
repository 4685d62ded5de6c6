"""Choosing the method and its rank on held-out facts."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np

from .arrays import flags
from .calibration import Trial
from .holdout import FOLDS
from .judging import Verdict, judge, pooled
from .lowrank import Embedding, LowRank
from .methods import FACTORISERS
from .sheet import Sheet
from .shortlist import Shortlist
from .task import Task

RANKS = (2, 4, 8, 16, 32, 64, 128)
AUTO_RANK = 32
"""Under a shortlist the rank hardly matters, and a low one keeps queries quick."""

_WANTED_FACTS = 4000
"""Hidden facts of a typical target, over all folds, beyond which calibration gains little."""
_SEARCH_FOLDS = 3
_AFFORDABLE = {"svd": 1_500_000, "nnmf": 600_000, "lda": 300_000}
"""Facts about the sample, times folds, that a method fits in some seconds."""
_QUESTION_PAIRS = 60_000_000
_CLEAR_LEAD = 1.1
_CLOSE = 0.95
"""A method with this share of the best NDCG on the first folds is tried on all."""
_ENOUGH_QUESTIONS = 50


@dataclass(frozen=True)
class Choice:
    method: str
    rank: int
    verdicts: Mapping[str, Verdict]

    @property
    def ndcg(self) -> float:
        return pooled(list(self.verdicts.values()))


def count_folds(task: Task, method: str) -> int:
    typical = np.median([len(task.graph.relations[target.name]) for target in task.targets]) / FOLDS
    return int(np.clip(min(np.ceil(_WANTED_FACTS / typical), _AFFORDABLE[method] // _workload(task)), 1, FOLDS))


@dataclass
class Selection:
    task: Task
    folds: int
    executor: Executor
    shortlists: Sequence[Mapping[str, Shortlist]] = ()
    """For each fold, if there is a blend."""
    _embeddings: dict[tuple[str, int, int], Embedding] = field(default_factory=dict)

    def best_rank(self, method: str) -> Choice:
        return self._try(method, self.task.options.rank or self._search(method).rank, self.folds)

    def best_of_all(self) -> Choice:
        """The shortlists over a low-rank method, except where that method alone does better."""
        plain = self._try("svd", self.task.options.rank or min(AUTO_RANK, self._ranks()[-1]), self.folds)
        blended = self._try(plain.method, plain.rank, self.folds, listed=True) if self.shortlists else plain
        if blended.ndcg < _CLEAR_LEAD * plain.ndcg and (rival := self._best_rival(plain)).ndcg > plain.ndcg:
            plain = rival
            blended = self._try(plain.method, plain.rank, self.folds, listed=True) if self.shortlists else plain

        def better(name: str) -> Verdict:
            alone, listed = plain.verdicts[name], blended.verdicts[name]
            # A handful of questions says less about one property than the blend's record on all of them.
            if alone.questions < _ENOUGH_QUESTIONS and blended.ndcg > plain.ndcg:
                return listed
            return listed if listed.quality.ndcg > alone.quality.ndcg else alone

        mixed = Choice(plain.method, plain.rank, {name: better(name) for name in plain.verdicts})
        return mixed if mixed.ndcg >= plain.ndcg else plain

    def _best_rival(self, plain: Choice) -> Choice:
        folds = min(self.folds, _SEARCH_FOLDS)
        rank = self.task.options.rank
        rivals = [self._try("svd", rank, folds) if rank else self._search("svd")]
        rivals += [
            self._try(method, rivals[0].rank, folds)
            for method in FACTORISERS
            if method != "svd" and _workload(self.task) * self.folds <= _AFFORDABLE[method]
        ]
        leading = max(choice.ndcg for choice in rivals)
        finalists = [
            choice if folds == self.folds else self._try(choice.method, choice.rank, self.folds)
            for choice in rivals
            if choice.ndcg >= _CLOSE * leading and (choice.method, choice.rank) != (plain.method, plain.rank)
        ]
        return max([plain, *finalists], key=lambda choice: choice.ndcg)

    def _search(self, method: str) -> Choice:
        """Climbs from a middling rank, up or else down, for as long as the held-out facts are ranked better."""
        ranks, folds = self._ranks(), min(self.folds, _SEARCH_FOLDS)
        start = max(min(RANKS.index(AUTO_RANK), len(ranks) - 2), 0)
        best = self._try(method, ranks[start], folds)
        for onward in (ranks[start + 1 :], ranks[:start][::-1]):
            for rank in onward:
                if (choice := self._try(method, rank, folds)).ndcg <= best.ndcg:
                    break
                best = choice
                self._embeddings = {key: kept for key, kept in self._embeddings.items() if key[:2] == (method, rank)}
            if best.rank != ranks[start]:
                break
        return best

    def _ranks(self) -> list[int]:
        return [rank for rank in RANKS if rank == RANKS[0] or 4 * rank <= len(self.task.graph.sample)]

    def _try(self, method: str, rank: int, folds: int, listed: bool = False) -> Choice:
        budget, seed = _QUESTION_PAIRS // len(self.task.targets), self.task.options.seed
        verdicts = {
            target.name: judge(list(self._trials(number, method, rank, folds, listed)), budget, seed)
            for number, target in enumerate(self.task.targets)
        }
        return Choice(method, rank, verdicts)

    def _trials(self, number: int, method: str, rank: int, folds: int, listed: bool) -> Iterator[Trial]:
        target = self.task.targets[number]
        for fold in range(folds):
            held = self.task.hold_out(fold)
            if (key := (method, rank, fold)) not in self._embeddings:
                fitted = LowRank.fit(held.visible, method, rank, self.task.options.seed)
                self._embeddings[key] = fitted.embed(held.visible, self.executor)
            embedding = self._embeddings[key]
            sheet = Sheet.of(held.visible, target, embedding.scores(target), embedding.factless, self.task.classes)
            hidden, _ = sheet.cells(*held.hidden[target.name].ends(False))
            shortlist = self.shortlists[fold].get(target.name) if listed else None
            yield Trial(
                sheet, hidden.only(sheet.is_sampled(hidden)), held.shares[target.name], *sheet.listed(shortlist)
            )


def _workload(task: Task) -> int:
    sampled = flags(task.graph.sample, task.graph.size)
    relations = task.graph.relations.values()
    return 1 + sum(int((sampled[pairs.subjects] | sampled[pairs.objects]).sum()) for pairs in relations)
