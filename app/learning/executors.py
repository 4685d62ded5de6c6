"""Where blocks of work run: on this machine's cores, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from ..settings import Settings

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def open_executor(settings: Settings) -> Iterator[Executor]:
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        yield threads


def in_order(executor: Executor, work: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Like `Executor.map`, with at most `ahead` results under way or waiting, so that memory stays flat."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(work, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
