"""What each property is taken for, how many values it has, and who its candidates are."""

import pytest

from support.graphs import AGE, CLUB, KNOWS, LIKES, NAME, PERSON, dataset_of, iri, person, town, triples_of, typed
from withprob.models.data.schema import Directed, Schema
from withprob.models.data.targets import Target
from withprob.models.data.terms import RDF_TYPE
from withprob.models.options import PropertyOptions

A, B, C, D, E, P, Q = map(iri, "abcdepq")
TOWN = town()


def candidates(dataset, name):
    profiles, nodes = dataset.profiles, dataset.graph.nodes.all()
    levels = (profiles.levels[slot][profiles.of_nodes] for slot in dataset.layout.slots[name])
    return tuple({node for node, level in zip(nodes, own, strict=True) if level} for own in levels)


@pytest.mark.parametrize(
    ("name", "value", "role"),
    [
        ("colour", lambda n: f'"colour {n % 4}"', "link"),
        ("stars", lambda n: typed(n % 5), "link"),
        ("height", lambda n: typed(150 + n % 40), "quantity"),
        ("born", lambda n: typed(f"{1900 + n % 70}-01-01", "date"), "quantity"),
        ("created", lambda n: typed(1500 + n % 70, "gYear"), "quantity"),
        ("edition", lambda n: typed(1860 + n, "gYear"), "quantity"),
        ("motto", lambda n: f'"Motto number {n}"@en', "text"),
        ("serial", lambda n: typed(1000 + n), "bookkeeping"),
        ("code", lambda n: f'"X-{n}"', "bookkeeping"),
        ("modified", lambda n: typed(f"2020-01-0{1 + n % 4}T00:00:00Z", "dateTime"), "bookkeeping"),
        ("revisionOf", lambda n: iri(f"draft{n % 8}"), "link"),
        ("expeditionStart", lambda n: typed(f"{1800 + n}-01-01T08:00:00Z", "dateTime"), "quantity"),
    ],
)
def test_a_property_has_the_role_that_its_values_suggest(name, value, role):
    layout = dataset_of([*TOWN, *((person(n), iri(name), value(n)) for n in range(160))]).layout
    assert layout.roles[iri(name)] == role
    assert (iri(name) in layout.targets) == (role in ("link", "quantity"))


def test_targets_take_what_the_user_says_and_the_rest_from_the_data():
    targets = dataset_of(TOWN, missing=0.3, properties={LIKES: PropertyOptions(missing=0.5)}).layout.targets
    assert targets[CLUB] == Target(CLUB, False, ("at-most-one", "many"), 0.3, False)
    assert targets[AGE].values == ("at-most-one", "many")
    assert targets[LIKES] == Target(LIKES, False, ("many", "many"), 0.5, False)
    assert NAME not in targets


@pytest.mark.parametrize(
    ("people", "extra", "schema", "values"),
    [
        (99, [], Schema(), "many"),
        (100, [], Schema(), "at-most-one"),
        (160, [(person(0), CLUB, iri("club1"))], Schema(), "many"),
        (160, [(person(0), CLUB, "_:other")], Schema(), "many"),
        (20, [(person(0), CLUB, iri("club1"))], Schema(functional=frozenset({CLUB})), "at-most-one"),
    ],
)
def test_single_values_are_declared_or_seen_in_a_hundred_subjects(people, extra, schema, values):
    assert dataset_of([*town(people), *extra], schema).layout.targets[CLUB].values[0] == values


def test_candidates_share_a_most_specific_class():
    film, work, book = iri("Film"), iri("Work"), iri("Book")
    types = {B: [film, work], C: [film, work], D: [book, work], A: [PERSON], person(1): [PERSON], person(2): [PERSON]}
    triples = [(A, P, B), (person(1), P, B), (E, Q, '"x"')]
    triples += [(node, RDF_TYPE, kind) for node, kinds in types.items() for kind in kinds]
    schema = Schema(superclasses={film: frozenset({work}), book: frozenset({work})})
    assert candidates(dataset_of(triples, schema), P) == ({A, person(1), person(2)}, {B, C})
    assert candidates(dataset_of(triples, schema, members=[A, person(1)]), P)[0] == {A, person(1)}


def test_an_entity_without_a_class_is_a_candidate_where_its_properties_say():
    everyone = [*map(person, range(160)), A, B]
    dataset = dataset_of([*TOWN, (A, KNOWS, person(0)), (person(0), KNOWS, A), (B, P, C)], members=everyone)
    subjects, objects = candidates(dataset, LIKES)
    assert subjects == {*everyone} - {B}
    assert objects == {o for _, p, o in TOWN if p == LIKES}


def test_an_incoming_property_has_its_key_at_the_object():
    dataset = dataset_of([(C, P, A), (C, P, B), (D, P, A), (D, P, E)], members=[A, B])
    assert dataset.layout.targets[P].key_is_object
    assert candidates(dataset, P)[1] == {A, B}


def ring(name, count, flipped=False):
    return [(person(n), name, person(n + 1))[:: -1 if flipped else 1] for n in range(count)]


@pytest.mark.parametrize(("twins", "is_inverse"), [(100, True), (95, True), (80, False)])
def test_an_inverse_is_found_where_nearly_every_fact_has_its_twin(twins, is_inverse):
    dataset = dataset_of([*ring(P, 100), *ring(Q, twins, flipped=True)])
    assert dataset.layout.resolve(Q) == (Directed(P, True) if is_inverse else Directed(Q))


def test_a_lone_half_is_as_sure_as_the_rule_of_succession_says():
    dataset = dataset_of([*ring(P, 100), *ring(Q, 97, flipped=True)])
    lone, nodes = dataset.unstated[Q], dataset.graph.nodes
    assert {*zip(nodes.take(lone.subjects), nodes.take(lone.objects), strict=True)} == {
        (person(n + 1), person(n)) for n in (97, 98, 99)
    }
    assert lone.confidences.tolist() == pytest.approx([(97 + 1) / (100 + 2)] * 3)
    assert P not in dataset.unstated


def test_one_stray_fact_does_not_hide_that_a_property_is_mutual():
    dataset = dataset_of([*TOWN, (person(0), KNOWS, A)])
    assert dataset.layout.symmetric == {KNOWS}
    assert (A, KNOWS, person(0)) in triples_of(dataset.graph)
    assert not dataset_of([*ring(P, 100), *ring(P, 50, flipped=True)]).layout.symmetric
