"""The limits of one query, checked before the work that they bound."""

import time
from dataclasses import dataclass

from ...errors import DeadlineError, LimitError
from ...settings import Settings


@dataclass
class Budget:
    settings: Settings
    deadline: float
    """On the clock of `time.monotonic`."""
    pairs: int = 0

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise DeadlineError("The query ran out of time (the setting `timeout`). Add a LIMIT or a FILTER.")

    def admit_rows(self, count: int, purpose: str) -> None:
        self._admit(count, "max_rows", purpose, "rows")

    def admit_joined_rows(self, count: int) -> None:
        self._admit(count, "max_joined_rows", "hold", "rows or more")

    def spend_pairs(self, count: int) -> None:
        self.pairs += count
        self._admit(self.pairs, "max_pairs", "score", "pairs")

    def _admit(self, count: int, setting: str, work: str, unit: str) -> None:
        self.check_time()
        if count > (limit := getattr(self.settings, setting)):
            raise LimitError(f"The query would {work} {count:,} {unit}, and the setting `{setting}` allows {limit:,}.")
