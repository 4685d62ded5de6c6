"""Everything between a store and a model: definitions, reading facts, stored versions, and which model answers."""

from .definition import Definition

__all__ = ["Definition"]
