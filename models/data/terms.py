"""A sorted list of terms that lives in arrays, so that a million of them load at once and are shared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ids, Integers, Keys, matches

RDF_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
XSD = "http://www.w3.org/2001/XMLSchema#"

# A list up to this long is decoded on first use, which takes some tens of milliseconds at most.
_DECODED = 200_000


def datatype(term: str) -> str | None:
    """Give a literal's datatype as a term, or None for any other term."""
    if not term.startswith('"'):
        return None
    suffix = term.rpartition('"')[2]
    if suffix.startswith("@"):
        return RDF_TYPE.replace("type>", "dirLangString>" if "--" in suffix else "langString>")
    return suffix.removeprefix("^^") or f"<{XSD}string>"


@dataclass(frozen=True)
class Terms:
    text: NDArray[np.uint8]
    """UTF-8, a term per line. N-Triples escapes line breaks."""
    starts: Keys
    hashes: NDArray[np.uint32]
    """Ascending."""
    by_hash: Ids

    @classmethod
    def of(cls, ascending: Sequence[str]) -> "Terms":
        """Store distinct terms that are in ascending order."""
        encoded = [term.encode() for term in ascending]
        starts = np.zeros(len(encoded) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)) + 1, out=starts[1:])
        hashes = np.fromiter(map(crc32, encoded), np.uint32, len(encoded))
        order = np.argsort(hashes, kind="stable").astype(np.int32)
        return cls(np.frombuffer(b"\n".join([*encoded, b""]), np.uint8), starts, hashes[order], order)

    def __len__(self) -> int:
        return len(self.hashes)

    def __getitem__(self, position: int) -> str:
        return self.text[self.starts[position] : self.starts[position + 1] - 1].tobytes().decode()

    def all(self) -> list[str]:
        """Decode every term."""
        return self.text.tobytes().decode().split("\n")[:-1]

    def initials(self) -> NDArray[np.uint8]:
        """Give each term's first byte, which tells its kind."""
        return self.text[self.starts[:-1]]

    def take(self, positions: Integers) -> list[str]:
        """Give the terms at these positions."""
        if len(self) <= _DECODED:
            terms: list[str] = self._decoded[positions].tolist()
            return terms
        text = self.text.data
        spans = zip(self.starts[positions].tolist(), self.starts[positions + 1].tolist(), strict=True)
        return [str(text[start : stop - 1], "utf-8") for start, stop in spans]

    def find(self, terms: Sequence[str]) -> Keys:
        """Give the position of each term, or -1."""
        if len(self) <= _DECODED:
            return np.fromiter(map(self._positions.get, terms, repeat(-1)), np.int64, len(terms))
        hashes = np.fromiter((crc32(term.encode()) for term in terms), np.uint32, len(terms))
        asked, slots = matches(self.hashes, hashes)
        suspects = self.by_hash[slots]
        same = np.array([terms[i] == term for i, term in zip(asked.tolist(), self.take(suspects), strict=True)], bool)
        found = np.full(len(terms), -1, np.int64)
        found[asked[same]] = suspects[same]
        return found

    @cached_property
    def _decoded(self) -> NDArray[np.object_]:
        return np.array(self.all(), object)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self._decoded.tolist())}
