"""Each kind of error that the audit is to find, planted in a graph that is otherwise in order."""

import random
import re

import pytest

from support.graphs import AGE, CLUB, facts_of, iri, person, town, typed
from withprob.models.audit import unusual_facts
from withprob.models.data.schema import Constraints, Directed, Limit, Schema
from withprob.models.data.terms import RDF_TYPE
from withprob.models.options import Options
from withprob.models.rules import TripleIndex, find_rules, sentence
from withprob.models.rules.suspects import Audit
from withprob.models.rules.suspects import suspects as weighed

BORN, DIED, DIRECTOR, SHOT_IN, SEAT, CAPITAL = map(iri, ("born", "died", "director", "shotIn", "seat", "capital"))
ROME, CITY, HUMAN = map(iri, ("Rome", "City", "Human"))


def audited(triples, schema=Schema(), entailed=(), **options):
    facts = facts_of(triples, entailed=entailed)
    index = TripleIndex(facts, schema, Options(**options))
    rules = find_rules(index)
    return Audit(rules, unusual_facts(facts, index, rules, Options(**options)))


def suspects(*arguments, **options):
    return weighed(audited(*arguments, **options))


def told(cause):
    return f"{cause.remark} {cause.rule and sentence(cause.rule.rule)}"


def test_a_link_that_goes_against_all_else_comes_first_with_the_value_that_was_meant():
    right, wrong = ((person(8), CLUB, iri(name)) for name in ("club0", "club1"))
    first, *others = suspects([*(fact for fact in town(loyalty=1) if fact != right), wrong], predict=(CLUB,))
    assert (first.triple, first.instead[0][0]) == (wrong, right)
    assert first.doubt > 5 * max([one.doubt for one in others], default=0.01)
    assert set(first.causes[0].facts) <= set(town(loyalty=1))
    assert first.causes[0].facts


@pytest.mark.parametrize(("value", "remark"), [(typed(3400), "values run from"), ('"young"', "is a number")])
def test_a_number_out_of_line_or_a_word_among_numbers_comes_first(value, remark):
    wrong = person(8), AGE, value
    first, *others = suspects([*(fact for fact in town() if fact[:2] != wrong[:2]), wrong], predict=(AGE,))
    assert first.triple == wrong
    assert any(remark in told(cause) for cause in first.causes)
    assert first.doubt > 0.5 > max([one.doubt for one in others], default=0)


def test_a_death_before_the_birth_cites_the_other_date():
    draw, triples = random.Random(0), []
    for n in range(80):
        born = draw.randrange(1700, 1900)
        died = born + draw.randrange(5, 95) if n else born - 3
        triples += [(person(n), BORN, typed(born, "gYear")), (person(n), DIED, typed(died, "gYear"))]
    first, second = suspects(triples)[:2]
    assert {first.triple, *first.causes[0].facts} == {first.triple, second.triple} == set(triples[:2])
    # Nothing tells which of the two is wrong, so they share the doubt.
    assert 0.6 < first.doubt + second.doubt < 1.2


def test_of_two_dates_in_the_wrong_order_the_one_that_a_third_speaks_against_is_blamed():
    draw, triples = random.Random(0), []
    for n in range(40):
        born = draw.randrange(1700, 1900)
        years = {BORN: born, iri("baptised"): born + draw.randrange(2), DIED: born + draw.randrange(40, 80)}
        years[DIED] -= 100 * (n == 0)
        triples += [(person(n), name, typed(year, "gYear")) for name, year in years.items()]
    first, *others = suspects(triples)
    assert first.triple[:2] == (person(0), DIED)
    assert any("is no earlier than" in told(cause) for cause in first.causes)
    assert first.doubt > 5 * max(one.doubt for one in others)


SCHEMA = Schema(ranges={DIRECTOR: frozenset({HUMAN}), SHOT_IN: frozenset({CITY})}, disjoint=(frozenset({HUMAN, CITY}),))


@pytest.mark.parametrize(
    ("stated", "odd", "entailed"),
    [(CITY, (iri("film9"), DIRECTOR, ROME), HUMAN), (HUMAN, (ROME, RDF_TYPE, HUMAN), CITY)],
    ids=["by a range", "by name"],
)
def test_of_the_facts_that_put_an_entity_in_disjoint_classes_the_odd_one_is_blamed(stated, odd, entailed):
    triples = [(ROME, RDF_TYPE, stated), odd, *((iri(f"film{n}"), SHOT_IN, ROME) for n in range(4))]
    first, *others = suspects(triples, SCHEMA, [(ROME, RDF_TYPE, entailed)])
    assert first.triple == odd
    assert first.causes[0].facts[0] in triples
    assert first.doubt > 0.7
    assert max(one.doubt for one in others) < 0.2


def test_a_rival_that_is_only_entailed_is_cited_by_the_fact_behind_it():
    stored, behind = (iri("Lazio"), SEAT, ROME), (iri("Umbria"), CAPITAL, ROME)
    schema = Schema(
        superproperties={CAPITAL: frozenset({Directed(SEAT)})},
        constraints=Constraints(limits=frozenset({Limit(Directed(SEAT, True), None, 1)})),
    )
    one, other = suspects([stored, behind], schema, [(iri("Umbria"), SEAT, ROME)])
    assert (one.triple, one.doubt, one.causes[0].facts) == (stored, pytest.approx(0.495), (behind,))
    assert (other.triple, other.doubt, other.causes[0].facts) == (behind, pytest.approx(0.495), (stored,))


YEAR, KIND, DIMENSION, FACTOR = map(iri, ("year", "kind", "dimension", "factor"))
CASINO = [(iri("film0"), YEAR, typed(year)) for year in (1895, 1995)]


@pytest.fixture(scope="module")
def two_years():
    films = [(iri(f"film{n}"), YEAR, typed(1970 + n % 47)) for n in range(1, 60)]
    return audited([*CASINO, *films], Schema(functional=frozenset({YEAR})))


def test_of_two_values_the_one_that_is_out_of_line_takes_the_doubt(two_years):
    doubts = {one.triple: one.doubt for one in weighed(two_years)}
    assert doubts[CASINO[0]] > 0.95
    assert doubts.get(CASINO[1], 0) < 0.05


def test_a_verdict_on_one_side_of_a_conflict_decides_the_other(two_years):
    assert CASINO[1] not in [one.triple for one in weighed(two_years, {}, {CASINO[0]: False})]
    first = weighed(two_years, {}, {CASINO[0]: True})[0]
    assert (first.triple, first.doubt) == (CASINO[1], pytest.approx(0.99))


def test_with_three_values_where_one_is_allowed_two_are_wrong():
    triples = [(ROME, SEAT, iri(name)) for name in "abc"]
    assert [one.doubt for one in suspects(triples, Schema(functional=frozenset({SEAT})))] == pytest.approx([0.66] * 3)


def units():
    """Ten units of each kind, which all have its dimension."""
    triples = [(iri(f"kind{k}"), DIMENSION, iri(f"d{k % 20}")) for k in range(40)]
    for n in range(400):
        triples += [(iri(f"u{n}"), KIND, iri(f"kind{n % 40}")), (iri(f"u{n}"), DIMENSION, iri(f"d{n % 20}"))]
    return triples


def by_rules(triples):
    return Audit(find_rules(TripleIndex(facts_of(triples), Schema())), [])


def test_one_fact_behind_many_exceptions_takes_their_doubt_and_has_their_repair():
    right, wrong = ((iri("kind3"), DIMENSION, iri(name)) for name in ("d3", "d4"))
    first, *others = weighed(by_rules([wrong if fact == right else fact for fact in units()]))
    assert (first.triple, first.instead[0][0]) == (wrong, right)
    assert first.doubt > 20 * max(one.doubt for one in others)
    assert [cause.repair for one in (first, *others) for cause in one.causes if cause.repair] == [right]


def test_a_confirmed_rule_binds_and_a_rejected_one_charges_nothing():
    wrong = iri("u3"), DIMENSION, iri("d4")
    audit = by_rules([wrong if fact[:2] == wrong[:2] else fact for fact in units()])
    (key,) = {cause.rule.rule.key() for one in weighed(audit) for cause in one.causes}
    mined, confirmed, rejected = (
        sum(one.doubt for one in weighed(audit, on)) for on in ({}, {key: True}, {key: False})
    )
    assert rejected == 0 < mined < confirmed - 0.05
    assert confirmed == pytest.approx(0.99, abs=0.03)


def test_a_number_that_goes_against_the_words_of_its_name_cites_the_likest_names():
    sizes = {"Tiny": 1e-6, "Small": 1e-3, "Plain": 1, "Large": 1e3, "Huge": 1e6, "Vast": 1e9}
    wares = {name: 1.7**at for at, name in enumerate(re.findall("...", "CupJugPotPanVatTubKegUrnJarBox"))}
    factors = {size + ware: one * other for size, one in sizes.items() for ware, other in wares.items()}
    triples = [(iri(name), FACTOR, typed(value, "double")) for name, value in (factors | {"HugeCup": 1.06}).items()]
    first, *others = suspects(triples)
    assert first.triple[0] == iri("HugeCup")
    assert all("Huge" in fact[0] or "Cup" in fact[0] for fact in first.causes[0].facts)
    assert float(first.causes[0].remark.split()[-1].rstrip(".")) == pytest.approx(1e6, rel=0.1)
    assert first.doubt > 5 * max((one.doubt for one in others), default=0)
