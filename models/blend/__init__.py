"""The `auto` method: several cheap signals, blended by a small network that is fitted on hidden facts."""

from .copies import Copy, find_copies, statements
from .graph import Graph, Target

__all__ = ["Copy", "Graph", "Target", "find_copies", "statements"]
