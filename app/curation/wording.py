"""Rules, questions and empty places in sentences.

A label may be any part of speech in any language, so it stands in quotes, and gets no article and no plural.
"""

from ...grammar.tree import Term
from ...models.data.rules import Rule
from ...models.data.traits import Trait
from ...models.inference.places import Group
from ..rdf.vocabulary import RDF_TYPE
from ..registry.rules import RuleDecision
from .captions import Captions, opening

_BOUNDS = {"<=": "at most", ">=": "at least"}


class Wording:
    def __init__(self, captions: Captions) -> None:
        self._captions = captions

    def rule(self, rule: Rule) -> str:
        name = self._quoted(rule.property)
        claim = f"is the {name} of something" if rule.flipped else f"has some {name}"
        return f"Each entity {self._members(rule)} {claim}."

    def question(self, rule: Rule, group: Group) -> str:
        members, name = f"{group.lacking:,} entities {self._members(rule)}", self._quoted(rule.property)
        share = _share(group.holders, group.peers)
        aside = f", leaving aside {group.set_aside:,} that are unlike them" if group.set_aside else ""
        if rule.flipped:
            return f"{members} are not the {name} of anything, where {share} are{aside}. Should each be?"
        return f"{members} have no {name}, where {share} do{aside}. Should each have one?"

    def which(self, rule: Rule, entity: Term, probability: float) -> str:
        name = self._quoted(rule.property)
        figure = "over 0.99" if probability > 0.99 else "under 0.01" if probability < 0.01 else f"{probability:.2f}"
        if rule.flipped:
            return f"if {self._quoted(entity)} is the {name} of anything, {figure} that it is of this"
        return f"if it has any {name}, {figure} that it is this"

    def peers(self, rule: Rule, holders: int, peers: int) -> str:
        name = self._quoted(rule.property)
        claim = f"are the {name} of something" if rule.flipped else f"have some {name}"
        return (
            f"{_share(holders, peers).capitalize()} of the {peers:,} comparable entities {self._members(rule)} {claim}."
        )

    def decision(self, decision: RuleDecision) -> str:
        verb = "confirmed" if decision.is_true else "rejected"
        return f"This rule was {verb} on {decision.time[:10]}: {self.rule(decision.rule)}"

    def _members(self, rule: Rule) -> str:
        return " and ".join(map(self._trait, filter(None, (rule.scope, rule.condition))))

    def _trait(self, trait: Trait) -> str:
        """In words that follow "entity" and "entities" alike."""
        name, value = self._quoted(trait.property), trait.value and self._quoted(trait.value)
        if trait.flipped:
            return f"given as the {name} of {value or 'something'}"
        if not value:
            return f"with some {name}"
        if trait.comparison in _BOUNDS:
            return f"with {name} {_BOUNDS[trait.comparison]} {value}"
        return f"of the class {value}" if trait.property == RDF_TYPE else f"with {value} as {name}"

    def _quoted(self, term: Term) -> str:
        return f"‘{opening(self._captions.term(term))}’"


def _share(holders: int, peers: int) -> str:
    """Some of the peers are always empty places, so it is never all."""
    return "over 99%" if holders > 0.99 * peers else f"{holders / max(peers, 1):.0%}"
