"""Terms, families, blank values, predicted paths and the feature matrix."""

import numpy as np
import pytest

from support.graphs import PERSON, dataset_of, iri, person, town, triples_of, typed
from withprob.models.data import terms
from withprob.models.data.schema import Directed, Schema
from withprob.models.data.terms import RDF_TYPE, Terms

A, B, C, D, E, P, Q = map(iri, "abcdepq")


@pytest.mark.parametrize("decoded", [0, 100])
def test_terms_are_found_and_taken(monkeypatch, decoded):
    monkeypatch.setattr(terms, "_DECODED", decoded)
    # "plumless" and "buckeroo" have the same CRC-32.
    words = ['"a\\nb"', '"\u2028é😀"@fr', "<x>", "plumless"]
    listed = Terms.of(words)
    assert listed.find(["<x>", "buckeroo", words[1], "plumless", ""]).tolist() == [2, -1, 1, 3, -1]
    assert listed.take(np.array([3, 1, 0])) == [words[3], words[1], words[0]]
    assert listed.find([]).tolist() == []


def test_inverses_are_one_relation():
    schema = Schema(aliases={P: Directed(P), Q: Directed(P, True)})
    assert triples_of(dataset_of([(A, P, B), (B, Q, A), (C, Q, D)], schema).graph) == {(A, P, B), (D, P, C)}


def test_a_blank_value_is_no_node_but_counts_as_a_value():
    graph = dataset_of([(A, P, "_:x"), (B, P, C)]).graph
    assert triples_of(graph) == {(B, P, C)}
    assert sorted(graph.nodes.take(graph.holders(P, False))) == [A, B]


def test_a_predicted_path_is_made_of_the_longest_relations_along_it():
    place, path = f"{P}/{Q}", f"^{Q}/^{P}/{Q}"
    facts = [(A, place, B), (A, Q, C), (B, path, C)]
    assert dataset_of(facts, predict=(path,)).graph.paths == {path: [Directed(place, True), Directed(Q)]}


def test_the_sample_is_seeded():
    samples = [dataset_of(town(), sample=40, seed=seed).graph.sample.tolist() for seed in (0, 0, 1)]
    assert len(samples[0]) == 40
    assert samples[0] == samples[1] != samples[2]


def test_the_feature_matrix_has_each_link_from_both_ends():
    dataset = dataset_of([(A, P, B), (A, P, C), (D, P, C), (B, Q, C)])
    table, nodes = dataset.evidence.matrix, dataset.graph.nodes

    def ones(term):
        columns = table.row(nodes.find([term])[0])
        return {(*dataset.layout.directed(table.slots[column]), nodes[table.values[column]]) for column in columns}

    assert ones(A) == {(P, False, B), (P, False, C)}
    assert ones(C) == {(P, True, A), (P, True, D), (Q, True, B)}
    assert table.degrees.toarray().tolist() == [[2, 0, 0, 0], [0, 1, 1, 0], [0, 2, 0, 1], [1, 0, 0, 0]]
    assert table.known(nodes.find([A, D]), 0).toarray().tolist() == [[0, 1, 1, 0], [0, 0, 1, 0]]
    assert table.links.toarray().tolist() == [[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]]


def test_a_quantity_has_a_column_for_each_bin_and_keeps_its_numbers():
    facts = [(person(n), p, o) for n in range(20) for p, o in ((P, typed(n * n)), (RDF_TYPE, PERSON))]
    dataset = dataset_of(facts)
    table, slot = dataset.evidence.matrix, dataset.layout.slots[P][0]
    assert table.counts[slice(*table.slot_starts[slot : slot + 2])].tolist() == [5, 5, 5, 5]
    found = dataset.evidence.numbers[slot].of_nodes(dataset.graph.nodes.find([person(7), PERSON]))
    np.testing.assert_array_equal(found, [49, np.nan])
