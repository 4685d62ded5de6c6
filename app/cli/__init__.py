"""The `withprob` command. Modules that `--help` loads import nothing heavy until a command runs."""

from .commands import main

__all__ = ["main"]
