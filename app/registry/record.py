"""A model's `record.json`: what is wanted of it, and which version answers. Every process acts on this alone."""

import secrets
import time
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from ...models.persistence.versions import FORMAT
from ..errors import DeadlineError, LearningError, StoreError, UsageError, WithProbError
from .definition import Definition, called

_UNSET_IN_FORMAT_1 = 0.1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


class Inputs(_Frozen):
    """Fingerprints of the files behind a model."""

    data: str | None
    """None for a live store."""
    ontology: str
    locations: dict[Literal["data", "ontology"], str] = {}
    """Of where the files lie. A version keeps these only if it holds IRIs that were resolved against a file's own."""

    def differ_from(self, other: Self) -> bool:
        # A dump that stands for an endpoint has a fingerprint and the endpoint has none, which is no change.
        comparable = self.data is not None and other.data is not None
        moved = any(other.locations.get(files, location) != location for files, location in self.locations.items())
        return self.ontology != other.ontology or (comparable and self.data != other.data) or moved


class Current(_Frozen):
    """Times are in seconds since the epoch. Versions of release 0.1 have none, and no fingerprint."""

    number: int
    id: str
    """A model that is deleted and defined again has the same numbers, but not the same ids."""
    outdated: bool = False
    """Whether it was made from other data than today's, so that queries wait for its successor."""
    preliminary: bool = False
    """Whether it is a rough version for a few properties, which a server answers from until the model is learned."""
    fingerprint: str | None = None
    """That of a live store when it held this version's facts, unless `unsettled_since` is set."""
    unsettled_since: float | None = None
    """Since when readings of the store have disagreed, so that an equal fingerprint does not show equal facts."""
    checked: float | None = None
    """When all of its facts were last seen to be those of the source."""
    behind_since: float | None = None
    """When the source was first seen to have changed since."""
    refreshed: float | None = None
    """When a refresh last found nothing to change."""

    def left_behind(self, **fields: object) -> Self:
        return self.changed(behind_since=self.behind_since or time.time(), **fields)


class Failure(_Frozen):
    message: str
    cause: Literal["definition", "store", "other"]
    time: float
    tries: int
    data_changed: bool = False
    """Whether the store has been seen to change since, which may have put the cause right."""

    @classmethod
    def of(cls, error: Exception, previous: Self | None) -> Self:
        cause: Literal["definition", "store", "other"] = "other"
        if isinstance(error, UsageError):
            cause = "definition"
        elif isinstance(error, StoreError | DeadlineError):
            cause = "store"
        return cls(message=str(error), cause=cause, time=time.time(), tries=previous.tries + 1 if previous else 1)

    def error(self, name: str) -> WithProbError:
        kind = {"definition": UsageError, "store": StoreError, "other": LearningError}[self.cause]
        return kind(f"The {called(name)} could not be learned. {self.message}")

    def is_worth_a_retry(self) -> bool:
        """A store is asked again soon. Other faults may take hours of work to recur, and a mistake stays one."""
        longest = 30 if self.cause == "store" else 3600
        may_pass = self.cause != "definition" or self.data_changed
        return may_pass and time.time() >= self.time + min(2 ** (self.tries - 1), longest)


class Rejection(_Frozen):
    """A change of definition that could not be learned, and was taken back."""

    definition: Definition
    message: str


class Record(_Frozen):
    """An order is a random token, so that a learner can tell whether the one it worked on is still the latest."""

    format: int = FORMAT
    definition: Definition
    inputs: Inputs | None = None
    learn_order: str | None = None
    next_learn_order: str | None = None
    """One for the same definition, which came when the learner may have read the facts already."""
    refresh_order: str | None = None
    displaced: Definition | None = None
    """The definition that was still to be learned when this one came. It is learned after all if this one fails."""
    noticed: str | None = None
    """What the latest refresh was ordered for, such as a fingerprint of the store. A command waits for that one."""
    asked: tuple[str, ...] = ()
    """The properties that queries have waited for since the model last had a version for them."""
    current: Current | None = None
    last_number: int = 0
    first_kept: int = 0
    """Versions with a lower number are to be deleted."""
    failure: Failure | None = None
    rejected: Rejection | None = None
    damage: str | None = None
    """What was found damaged, until the version that replaces it is stored."""

    @property
    def due(self) -> bool:
        return bool(self.learn_order or self.refresh_order)

    @property
    def is_worth_a_try(self) -> bool:
        return self.due and (self.failure is None or self.failure.is_worth_a_retry())

    @property
    def holds_up_queries(self) -> bool:
        """Whether it is to be learned, and has no full version that answers meanwhile."""
        return bool(self.learn_order) and (not self.current or self.current.outdated or self.current.preliminary)

    def defines(self, definition: Definition) -> bool:
        return definition in (self.definition, self.upgraded().definition)

    def upgraded(self) -> Self:
        """In today's format. Format 1 wrote an unset `missing` as 0.1."""
        unset = {"missing": None} if self.format == 1 and self.definition.missing == _UNSET_IN_FORMAT_1 else {}
        return self.changed(format=FORMAT, definition=self.definition.model_copy(update=unset))

    def to_learn(self, **fields: object) -> Self:
        return self.upgraded().changed(learn_order=new_token(), next_learn_order=None, failure=None, **fields)

    def to_refresh(self, **fields: object) -> Self:
        if self.format < FORMAT:
            return self.to_learn(**fields)
        return self.changed(refresh_order=new_token(), failure=None, **fields)

    def unsettled(self) -> Self:
        """After an audit that read other facts than the version's. It is dropped if the store comes back to those."""
        return self.changed(current=self.current and self.current.changed(unsettled_since=time.time()))

    def redefined(self, definition: Definition) -> Self:
        displaced = self.definition if self.learn_order and not self.failure else None
        return self.to_learn(definition=definition, displaced=displaced, rejected=None)

    def for_files(self, inputs: Inputs) -> Self:
        """The record as it must be for a process that reads these files: edited data orders a refresh."""
        if self.inputs is None or not self.inputs.differ_from(inputs):
            return self
        is_edit = self.current and not self.learn_order and self.inputs.ontology == inputs.ontology
        order = self.to_refresh if is_edit else self.to_learn
        return order(inputs=inputs, current=self.current and self.current.left_behind(outdated=True))

    def failed(self, error: Exception, learned: Definition | None) -> Self:
        """A change of definition that is itself at fault is taken back. `learned` is that of the current version."""
        failure, earlier = Failure.of(error, self.failure), self.displaced or learned
        if failure.cause == "definition" and earlier and self.definition not in (earlier, learned):
            rejected = Rejection(definition=self.definition, message=failure.message)
            record = self.to_learn(definition=earlier, displaced=None, rejected=rejected)
            is_due = self.displaced or (self.current and self.current.outdated)
            return record if is_due else record.changed(learn_order=None)
        return self.to_learn() if self.next_learn_order else self.changed(failure=failure)

    def with_orders_met(self, begun: Self, **fields: object) -> Self:
        """Without the orders that stood in `begun`. Those that came later stay."""
        return self.changed(
            learn_order=self.next_learn_order if self.next_learn_order != begun.next_learn_order else None,
            next_learn_order=None,
            refresh_order=self.refresh_order if self.refresh_order != begun.refresh_order else None,
            format=FORMAT,
            displaced=None,
            noticed=None,
            asked=(),
            failure=None,
            damage=None,
            **fields,
        )

    def supersedes(self, earlier: Self) -> bool:
        """Whether work that began from `earlier` is no longer wanted."""
        return self.learn_order != earlier.learn_order


def new_token() -> str:
    return secrets.token_hex(8)
