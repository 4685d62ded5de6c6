"""Nothing left in sight may give a hidden fact away."""

import pytest

from support.graphs import AGE, KNOWS, LIKES, NAME, dataset_of, folded_dataset, iri, town, triples_of
from withprob.models.data.property_paths import IN_CONTAINER, SLOT
from withprob.models.data.schema import Directed, Schema
from withprob.models.data.terms import RDF_TYPE
from withprob.models.validation.holdout import FOLDS, Splitter

A, B, C, D, P, Q, R = map(iri, "abcdpqr")
TOWN = town()


def left_after_hiding(triple, stored, entailed, schema):
    dataset = dataset_of(stored, schema, entailed=entailed)
    subject, object = dataset.graph.nodes.find(triple[::2])
    relation = dataset.graph.relations[triple[1]]
    held = Splitter(dataset).hide({triple[1]: (relation.subjects == subject) & (relation.objects == object)})
    return triples_of(held.visible.graph)


def hidden_in(held):
    return triples_of(held.visible.graph, held.hidden)


def test_folds_part_the_facts_and_keep_twins_together():
    splitter = Splitter(dataset_of(TOWN, predict=(KNOWS,)))
    folds = [hidden_in(splitter.fold(fold, 0, newcomers=False)) for fold in range(FOLDS)]
    assert sorted(triple for fold in folds for triple in fold) == [t for t in TOWN if t[1] == KNOWS]
    assert all(fold == {(o, p, s) for s, p, o in fold} for fold in folds)
    assert all(0.06 < len(fold) / sum(map(len, folds)) < 0.14 for fold in folds)
    assert hidden_in(splitter.fold(0, 1, newcomers=False)) != folds[0]


def test_a_hidden_fact_is_not_in_the_evidence_from_either_end():
    dataset = dataset_of(TOWN, predict=(KNOWS, LIKES))
    whole, held = dataset.evidence.matrix, Splitter(dataset).fold(0, 0)
    assert not hidden_in(held) & triples_of(held.visible.graph)
    for name, gone in held.hidden.items():
        for flipped, slot in enumerate(dataset.layout.slots[name]):
            pairs = (gone.subjects * 0 + slot, *gone.ends(bool(flipped)))
            assert whole.holds(*pairs).all()
            assert not held.visible.evidence.matrix.holds(*pairs).any()


def test_a_fact_goes_with_the_subproperty_that_entails_it():
    schema = Schema(superproperties={P: frozenset({Directed(Q, True)}), Q: frozenset({Directed(R)})})
    assert left_after_hiding((B, R, A), [(A, P, B), (B, R, A), (C, P, D)], [(B, Q, A)], schema) == {(C, P, D)}


def test_an_entailed_fact_goes_with_its_last_support():
    schema = Schema(superproperties=dict.fromkeys((P, Q), frozenset({Directed(R)})))
    stored, entailed = [(A, P, B), (C, P, D), (C, Q, D)], [(A, R, B), (C, R, D)]
    assert left_after_hiding((A, P, B), stored, entailed, schema) == {(C, P, D), (C, Q, D), (C, R, D)}
    assert (C, R, D) in left_after_hiding((C, P, D), stored, entailed, schema)


def test_a_transitive_chain_is_cut():
    schema = Schema(transitive=frozenset({P}))
    stored, entailed = [(A, P, B), (B, P, C), (C, P, D)], [(A, P, C), (A, P, D), (B, P, D)]
    assert left_after_hiding((B, P, C), stored, entailed, schema) == {(A, P, B), (C, P, D)}
    assert left_after_hiding((A, P, D), stored, entailed, schema) == {(B, P, C), (C, P, D), (B, P, D)}


def test_a_class_goes_with_its_subclasses_and_its_entailed_superclasses():
    schema = Schema(superclasses={B: frozenset({C}), C: frozenset({D})})
    stored, entailed = [(A, RDF_TYPE, B), (A, RDF_TYPE, C), (A, RDF_TYPE, R)], [(A, RDF_TYPE, D)]
    assert left_after_hiding((A, RDF_TYPE, C), stored, entailed, schema) == {(A, RDF_TYPE, R)}


def test_a_class_that_only_a_hidden_fact_entails_goes_too():
    schema = Schema(domains={P: frozenset({C})})
    assert left_after_hiding((A, P, B), [(A, P, B)], [(A, RDF_TYPE, C)], schema) == set()


def test_undeclared_copies_are_hidden_together_and_named():
    likes = [t for t in TOWN if t[1] == LIKES]
    inverse = [(o, P, s) for s, _, o in likes]
    lists = [(s, Q, s.replace(">", "-list>")) for s, _, _ in likes]
    entries = [(owned[2], f"<{SLOT}{i % 7 + 1}>", t[2]) for i, (t, owned) in enumerate(zip(likes, lists, strict=True))]
    splitter = Splitter(folded_dataset([*TOWN, *inverse, *lists, *entries], predict=(LIKES,)))
    listed = [(s, f"{Q}/{IN_CONTAINER}", o) for s, _, o in likes]
    held = splitter.fold(0, 0, newcomers=False)
    visible = triples_of(held.visible.graph)
    assert 0.85 < len(visible & {*likes}) / len(likes) < 0.95
    for like, *copies in zip(likes, inverse, listed, strict=True):
        assert [copy in visible for copy in copies] == [like in visible] * 2
    assert splitter.repeats(LIKES) == [f"{Q}/{IN_CONTAINER}", f"^{P}"]
    assert held.shares[LIKES] == pytest.approx(0.1)


def test_where_there_is_text_some_entities_are_left_with_only_that_and_their_class():
    splitter = Splitter(dataset_of(TOWN, predict=(LIKES, AGE)))
    left = set()
    for held in (splitter.fold(fold, 0) for fold in range(FOLDS)):
        newcomers = set(held.visible.graph.nodes.take(held.newcomers))
        assert len(newcomers) <= 0.08 * 160
        left |= {p for s, p, o in triples_of(held.visible.graph) if newcomers & {s, o}}
    assert left == {NAME, RDF_TYPE}
    assert not len(Splitter(dataset_of([t for t in TOWN if t[1] != NAME])).fold(0, 0).newcomers)


def test_a_fact_of_a_symmetric_property_goes_with_its_twin():
    schema = Schema(symmetric=frozenset({P}))
    stored = [(A, P, B), (B, P, A), (C, P, D), (D, P, C)]
    assert left_after_hiding((A, P, B), stored, [], schema) == {(C, P, D), (D, P, C)}
