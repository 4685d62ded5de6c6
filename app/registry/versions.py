"""How versions come and go in a repository."""

import shutil
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...models.persistence.versions import Parts
from .record import Current, Inputs, Record, new_token
from .repository import Repository

FACT_HASHES = "facts.u64"
"""The file in a version's folder that tells its facts from its successor's. See app/training/drift.py."""


class Contents(NamedTuple):
    summary: Mapping[str, Any]
    parts: Parts
    fact_hashes: bytes
    preliminary: bool = False


class Origin(NamedTuple):
    """The state of the source that a version is made from."""

    inputs: Inputs
    time: float
    fingerprint: str | None = None
    is_settled: bool = True
    """Whether the fingerprint is known to be that of the facts that were read."""


def publish(repository: Repository, name: str, begun: Record, origin: Origin, contents: Contents, keep: int) -> None:
    """Make this the current version, unless it is no longer wanted. The caller holds the model's training lock."""
    draft = repository.draft(name)
    shutil.rmtree(draft.folder, ignore_errors=True)
    try:
        with repository.writing():
            draft.write(contents.summary, contents.parts)
            (draft.folder / FACT_HASHES).write_bytes(contents.fact_hashes)
        with repository.locked():
            record = repository.find(name)
            if not isinstance(record, Record) or record.supersedes(begun):
                return
            repository.refuse_newer(name)
            number = record.last_number + 1
            current = Current(number=number, id=new_token(), preliminary=contents.preliminary)
            current = _seen(current, origin, record, begun)
            # What is left of a damaged version, or of a learner that was killed before the switch
            _clear(repository, name, lambda other: record.current is None or other >= number)
            draft.move(repository.version(name, current).folder)
            keep = 1 if record.current and record.current.preliminary else keep
            first_kept = max(record.first_kept, number - keep + 1)
            switched = record.changed(inputs=origin.inputs, current=current, last_number=number, first_kept=first_kept)
            repository.write(name, switched if contents.preliminary else switched.with_orders_met(begun))
            _clear(repository, name, lambda other: other < first_kept)
    finally:
        shutil.rmtree(draft.folder, ignore_errors=True)


def confirm(repository: Repository, name: str, begun: Record, origin: Origin) -> None:
    """End a refresh that found the current version's facts to be today's."""

    def confirmed(record: Record) -> Record:
        if record.supersedes(begun) or record.current is None:
            return record
        current = _seen(record.current, origin, record, begun).changed(refreshed=origin.time, outdated=False)
        return record.with_orders_met(begun, inputs=origin.inputs, current=current)

    repository.update(name, confirmed)


def _seen(current: Current, origin: Origin, record: Record, begun: Record) -> Current:
    """With what a reading showed of the source. A doubt that an audit raised since it began stays."""
    since, earlier = (each.current and each.current.unsettled_since for each in (record, begun))
    if not origin.is_settled:
        since = since or origin.time
    elif since == earlier:
        since = None
    behind = None if origin.is_settled else origin.time
    return current.changed(
        fingerprint=origin.fingerprint, checked=origin.time, behind_since=behind, unsettled_since=since
    )


def clear_unwanted(repository: Repository, name: str) -> None:
    """Delete the versions that the record has given up, should a process have been killed before it could."""

    def first_kept() -> int:
        return record.first_kept if isinstance(record := repository.find(name), Record) else 0

    if any(number < first_kept() for number in repository.version_numbers(name)):
        with repository.locked():
            _clear(repository, name, lambda number: number < first_kept())


def _clear(repository: Repository, name: str, unwanted: Callable[[int], bool]) -> None:
    for number in filter(unwanted, repository.version_numbers(name)):
        shutil.rmtree(repository.folder / name / str(number), ignore_errors=True)
