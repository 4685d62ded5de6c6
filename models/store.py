"""Versions of a model on disk. A version is a folder that appears whole and never changes:

    manifest.json    the format number, and a checksum for each other file
    summary.json     what is read without loading the model
    model.json       the model's own JSON, and where each of its arrays lies
    arrays.npy       the bytes of all arrays

Nothing in it runs code when loaded. The arrays share a file because each mapping holds a file descriptor, and a model
of a few hundred properties has thousands of arrays.
"""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, TypeVar

if TYPE_CHECKING:  # a server's front reads summaries only, and need not load numpy
    from numpy.typing import NDArray

FORMAT = 1
"""Goes up when older releases could not read what is written. A release reads every format up to its own."""

_MANIFEST, _SUMMARY, _MODEL, _ARRAYS = "manifest.json", "summary.json", "model.json", "arrays.npy"
_ALIGNMENT = 64

T = TypeVar("T")


class DamagedError(Exception):
    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} is damaged or missing")


class NewerFormatError(Exception):
    def __init__(self, file: Path, found: int) -> None:
        super().__init__(f"{file} has format {found}, and this release of withprob reads formats up to {FORMAT}")


def read_formatted(file: Path) -> dict[str, Any]:
    """A JSON object whose format this release reads. A missing file is left to the caller."""
    return parse_formatted(file.read_bytes(), file)


def parse_formatted(content: bytes, file: Path) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(content)
        newer = fields["format"] > FORMAT
    except (ValueError, TypeError, KeyError) as error:
        raise DamagedError(file) from error
    if newer:
        raise NewerFormatError(file, fields["format"])
    return fields


@dataclass(frozen=True)
class Version:
    """Every method that reads raises `DamagedError` or `NewerFormatError` rather than give something wrong."""

    folder: Path

    def write(self, summary: Mapping[str, Any], content: Any, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Fill a new folder, down to the disk. It belongs out of readers' sight until `move`."""
        self.folder.mkdir()
        with _durable(self.folder / _ARRAYS) as file:
            layout = _write_arrays(file, arrays)
        for name, value in ((_SUMMARY, summary), (_MODEL, {"content": content, "arrays": layout})):
            with _durable(self.folder / name) as file:
                file.write(json.dumps(value).encode())
        checksums = {name: _checksum(self.folder / name) for name in (_SUMMARY, _MODEL, _ARRAYS)}
        with _durable(self.folder / _MANIFEST) as file:
            file.write(json.dumps({"format": FORMAT, "sha256": checksums}, indent=2).encode())
        _sync_folder(self.folder)

    def move(self, folder: Path) -> None:
        self.folder.rename(folder)
        _sync_folder(folder.parent)

    def summary(self) -> dict[str, Any]:
        with self._checked(_SUMMARY) as file:
            summary: dict[str, Any] = json.loads(file.read_bytes())
        return summary

    def load(self) -> tuple[Any, dict[str, NDArray[Any]]]:
        """The model's JSON and its read-only arrays. They stay usable after the folder is deleted."""
        import numpy as np

        with self._checked(_MODEL) as file:
            stored = json.loads(file.read_bytes())
        with self._checked(_ARRAYS) as file:
            mapped = np.load(file, mmap_mode="r", allow_pickle=False)
        arrays = {
            name: np.ndarray(shape, np.dtype(dtype), mapped, offset)
            for name, (dtype, shape, offset) in stored["arrays"].items()
        }
        return stored["content"], arrays

    def verify(self) -> None:
        for name in (_SUMMARY, _MODEL, _ARRAYS):
            with self._checked(name):
                pass

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.iterdir())

    @contextmanager
    def _checked(self, name: str) -> Iterator[Path]:
        manifest, file = self.folder / _MANIFEST, self.folder / name
        try:
            checksums = read_formatted(manifest).get("sha256")
            if not isinstance(checksums, dict) or name not in checksums:
                raise DamagedError(manifest)
            if _checksum(file) != checksums[name]:
                raise DamagedError(file)
            yield file
        except FileNotFoundError as error:
            raise DamagedError(Path(error.filename)) from error


def replace_file(file: Path, content: bytes) -> None:
    """The atomic switch: a reader sees the old content or the new, even after a power cut. One writer at a time."""
    draft = file.with_name(f".{file.name}.new")
    with _durable(draft) as stream:
        stream.write(content)
    draft.replace(file)
    _sync_folder(file.parent)


class Cache(Generic[T]):
    """Drops what was used longest ago once the sizes pass a cap. The newest entry stays, whatever its size."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._entries: OrderedDict[Hashable, tuple[Hashable, T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, name: Hashable, version: Hashable, load: Callable[[], tuple[T, int]]) -> T:
        """`load` gives a value and its size. A name's new version takes the place of its old one."""
        with self._lock:
            if name not in self._entries or self._entries[name][0] != version:
                self._entries[name] = (version, *load())
            self._entries.move_to_end(name)
            while len(self._entries) > 1 and sum(size for _, _, size in self._entries.values()) > self._max_bytes:
                self._entries.popitem(last=False)
            return self._entries[name][1]

    def keep_only(self, names: Mapping[Any, object]) -> None:
        """Let go of deleted models, whose files hold disk space for as long as they are mapped."""
        with self._lock:
            for name in self._entries.keys() - names.keys():
                del self._entries[name]


def _write_arrays(file: BinaryIO, arrays: Mapping[str, NDArray[Any]]) -> dict[str, tuple[str, tuple[int, ...], int]]:
    import numpy as np

    layout, size = {}, 0
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise TypeError(f"The array {name!r} holds {array.dtype}, and only numbers can be stored.")
        layout[name] = (array.dtype.str, array.shape, size)
        size += array.nbytes + -array.nbytes % _ALIGNMENT
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (size,)})
    for array in arrays.values():
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        file.write(bytes(-array.nbytes % _ALIGNMENT))
    return layout


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _durable(file: Path) -> Iterator[BinaryIO]:
    with file.open("wb") as stream:
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
