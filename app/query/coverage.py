"""What the planner asks about models."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Protocol

from ...grammar.tree import Term
from ...models.data.aliases import Aliases
from ...models.data.property_paths import Conditions
from ...models.data.vocabularies import SAME_AS
from ...models.inference.estimates import Estimates
from ...models.inference.quantiles import Quantiles
from ...models.inference.sparse import SparseEstimates
from ..errors import TOO_LARGE_TO_MATCH, LimitError, UsageError
from ..stores.assumption import Assumption


@dataclass(frozen=True)
class Covered:
    """How a model serves a property."""

    model: str
    family: Term
    """The property that `estimates` is about: the covered one, or an inverse or equivalent of it."""
    flipped: bool
    """Whether the covered property's subjects are the objects of `estimates`."""
    estimates: Estimates | None
    """None where the property gave nothing to learn."""
    graphs: tuple[Term, ...] = ()
    """Those that the model learned from. With none, the store's own default graph."""
    entailed: bool = True
    """Whether it learned from entailed facts too."""
    unchanged: bool = False
    """Whether the store is known to hold just what it held when this version was made."""
    wider: tuple[str, ...] = ()
    """The models whose estimates stand where `model` has none, from the narrowest to the widest."""
    quantiles: tuple[tuple[str, Quantiles], ...] = ()
    """For a number or date, those of each model with its name, from the narrowest to the widest."""
    paths: tuple[str, ...] = ()
    """If it has no estimates, the derived properties with estimates of which it is a step."""
    advice: str | None = None
    """A change to the definition of `model` that may make its estimates much better."""
    aliases: Aliases | None = None
    """The names of the entities that the model has joined. `estimates` list each under its usual one."""
    accepted: frozenset[tuple[Term, Term]] = frozenset()
    """The `owl:sameAs` links that users have accepted, and that the store lacks."""
    assumption: Assumption | None = None
    """What the request assumes. `estimates` have it as evidence, and it counts among today's facts."""

    @property
    def is_sparse(self) -> bool:
        """Whether all its estimates can be listed."""
        return isinstance(self.estimates, SparseEstimates)


class Coverage(Protocol):
    """The models that one query may use, each held at the version that it had when first asked for.

    A method raises `ModelPendingError` if its answer depends on a model that is still learning, and
    `UsageError` if the choice of model is ambiguous or the query's dataset is not the model's.
    """

    def cover(self, property: Term) -> Covered | None:
        """How a property is served, or a sequence path, which is named as in `^<a>/<b>`."""

    def properties(self) -> Sequence[Term]:
        """Every covered property, for a variable predicate. Paths are not among them."""

    def paths(self, steps: Set[Term]) -> Mapping[str, Sequence[Conditions]]:
        """The derived properties that have no other steps, each with the triples that its nodes have as a rule."""


class NoModels:
    def cover(self, property: Term) -> None:
        return None

    def properties(self) -> Sequence[Term]:
        return ()

    def paths(self, steps: Set[Term]) -> Mapping[str, Sequence[Conditions]]:
        return {}


def uncovered(property: Term) -> UsageError:
    if property == SAME_AS:
        return LimitError(TOO_LARGE_TO_MATCH)
    return UsageError(
        f"No model covers {property}. Check its spelling, or learn one: "
        f"withprob learn SOURCE --name NAME --key CLASS --predict '{property}'"
    )


def through_nodes(property: Term, paths: Sequence[str]) -> str:
    return (
        f"{property} joins intermediate nodes, so by itself it has facts and no estimates. "
        f"Ask for a whole path through such a node, such as {paths[0]}. "
        "If those nodes are entities in their own right, learn a model with their class as --key."
    )
