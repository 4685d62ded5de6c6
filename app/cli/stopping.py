"""How a command ends early. Oxigraph cannot be interrupted within a query, so the whole process is ended.

That is safe: whatever is written to the models folder is whole or absent at every moment.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import DeadlineError, UsageError
from .terminal import tell

_GRACE_SECONDS = 0.5


def report(error: BaseException) -> int:
    """Show the error, and give the exit code for it."""
    tell(str(error), "Error", "red")
    return 2 if isinstance(error, UsageError) else 124 if isinstance(error, DeadlineError) else 1


def end_on_interrupt() -> None:
    """Python's own handler of Ctrl+C would run only once native code has returned."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """End the process if the work neither finishes nor notices its deadline."""

    def end() -> None:
        code = report(DeadlineError(f"The query took more than {seconds:g} s. Narrow it, or raise --timeout."))
        if os.isatty(2):
            os.write(2, b"\r\x1b[K")  # wipes the progress bar
        os._exit(code)

    timer = threading.Timer(seconds + _GRACE_SECONDS, end)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
