"""One part of a stored model: a JSON document, and the arrays that it refers to by name."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

Json: TypeAlias = Any


class Part(NamedTuple):
    document: Json
    arrays: Mapping[str, NDArray[Any]]

    def all(self, names: Mapping[str, str]) -> dict[str, NDArray[Any]]:
        """Undo `ArrayNames.all`."""
        return {key: self.arrays[name] for key, name in names.items()}


class ArrayNames:
    """Names the arrays of a part as it is written. One that is referred to several times is stored once."""

    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._names: dict[int, str] = {}

    def __call__(self, array: NDArray[Any]) -> str:
        name = self._names.setdefault(id(array), str(len(self._names)))
        self.arrays[name] = array
        return name

    def all(self, arrays: Mapping[str, NDArray[Any]]) -> dict[str, str]:
        """Name each array of a mapping."""
        return {key: self(array) for key, array in arrays.items()}
