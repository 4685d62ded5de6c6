"""Dataclasses as JSON and flat arrays, and back.

Reading is led by the type hints of the class that the caller names. Nothing in the data says what to construct.
"""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeAlias, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Arrays: TypeAlias = Mapping[str, NDArray[Any]]

_POOLED_BYTES = 4 << 20
"""Smaller arrays are joined, one pool per element type, so that hundreds of properties take a few files."""


def dump(value: object) -> tuple[Any, dict[str, NDArray[Any]]]:
    """An array that is referred to several times is stored once."""
    pools: dict[str, list[NDArray[Any]]] = {}
    filled: dict[str, int] = {}
    places: dict[int, dict[str, Any]] = {}

    def place(array: NDArray[Any]) -> dict[str, Any]:
        name = array.dtype.name if array.nbytes < _POOLED_BYTES else f"{array.dtype.name}-{len(places)}"
        start = filled.get(name, 0)
        pools.setdefault(name, []).append(array.ravel())
        filled[name] = start + array.size
        return {"array": name, "start": start, "shape": list(array.shape)}

    def write(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            if id(item) not in places:
                places[id(item)] = place(item)
            return places[id(item)]
        if is_dataclass(item):
            return {field.name: write(getattr(item, field.name)) for field in fields(item)}
        if isinstance(item, Mapping):
            return {key: write(entry) for key, entry in item.items()}
        if isinstance(item, tuple | list):
            return [write(entry) for entry in item]
        return item.item() if isinstance(item, np.generic) else item

    document = write(value)
    return document, {name: parts[0] if len(parts) == 1 else np.concatenate(parts) for name, parts in pools.items()}


def load(kind: type[T], document: Any, arrays: Arrays) -> T:
    """The arrays are used in place, so they may be mapped read-only."""
    # Indexing a subclass such as `np.memmap` is several times slower.
    plain = {name: np.asarray(array) for name, array in arrays.items()}

    def read(hint: Any, item: Any) -> Any:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if item is None or hint is Any or isinstance(item, str | int | float):
            return item
        if origin in (Union, UnionType):
            return read(next(option for option in arguments if option is not NoneType), item)
        if hasattr(origin, "__dataclass_fields__"):
            return origin(**{name: read(_hints(origin)[name], entry) for name, entry in item.items()})
        if isinstance(item, dict) and origin in (dict, Mapping):
            return {key: read(arguments[1], entry) for key, entry in item.items()}
        if isinstance(item, dict):
            start, shape = item["start"], item["shape"]
            return plain[item["array"]][start : start + math.prod(shape)].reshape(shape)
        if hasattr(origin, "_fields"):
            return origin(*map(read, _hints(origin).values(), item))
        if origin is tuple and ... not in arguments:
            return tuple(map(read, arguments, item))
        return (list if origin is list else tuple)(read(arguments[0], entry) for entry in item)

    return cast(T, read(kind, document))


_hints = cache(get_type_hints)
