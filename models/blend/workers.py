"""Spreading work over an executor. How it is cut never depends on the executor, so neither does the result."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each task carries its function's data to a remote worker, so tasks are few.
MOST_TASKS = 24


def spread(executor: Executor | None, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. Without an executor, all is done here."""
    if executor is None or len(items) < 2:
        return [function(item) for item in items]
    tasks = min(MOST_TASKS, len(items))
    futures = [executor.submit(partial(_each, function, items[task::tasks])) for task in range(tasks)]
    results = [future.result() for future in futures]
    return [results[place % tasks][place // tasks] for place in range(len(items))]


def _each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [function(item) for item in items]
