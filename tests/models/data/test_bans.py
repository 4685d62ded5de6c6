"""Which pairs the constraints rule out. test_common_sense.py follows them to the estimates."""

from itertools import product

import numpy as np
import pytest

from support.graphs import dataset_of, iri
from withprob.models import matrices
from withprob.models.arrays import pair_keys
from withprob.models.data import constraints
from withprob.models.data.constraints import closing_pairs, find_bans
from withprob.models.data.schema import Constraints, Directed, Range, Schema
from withprob.models.data.terms import RDF_TYPE

P, Q, K = map(iri, "pqK")


def facts(name, pairs):
    return [(iri(subject), name, iri(object)) for subject, object in pairs.split()]


def banned(triples, nodes, superproperties=(), **declared):
    """The banned pairs of P among the nodes with these letters."""
    dataset = dataset_of(triples, Schema(superproperties=dict(superproperties), constraints=Constraints(**declared)))
    pairs, bans = list(map("".join, product(nodes, repeat=2))), find_bans(dataset, P)
    subjects, objects = (dataset.graph.nodes.find([iri(pair[end]) for pair in pairs]) for end in (0, 1))
    is_banned = bans.rule_out(subjects, objects) | np.isin(pair_keys(subjects, objects), bans.pairs)
    return " ".join(np.array(pairs)[is_banned])


def test_a_denied_pair():
    assert banned(facts(P, "ab bc"), "abc", denied=frozenset(facts(P, "ca"))) == "ca"


@pytest.mark.parametrize(
    ("disjoint", "expected"),
    [
        ((P, Directed(Q)), "ac"),
        ((Q, Directed(P)), "ac"),
        ((P, Directed(Q, True)), "ca"),
        ((P, Directed(P, True)), "ba cb"),
    ],
)
def test_disjoint_properties(disjoint, expected):
    assert banned(facts(P, "ab bc") + facts(Q, "ac"), "abc", disjoint_properties=frozenset({disjoint})) == expected


def test_nothing_leads_back_to_a_descendant():
    assert banned(facts(P, "ab bc dc"), "abcd", acyclic=frozenset({P})) == "ba ca cb cd"


def test_a_cycle_that_nothing_declares_is_not_banned_but_counted():
    triples = facts(P, "ab bc cd de ef ba")
    assert banned(triples, "af") == ""
    graph = dataset_of(triples).graph
    on_cycles, closing = closing_pairs(graph.relations[P], graph.size)
    first, last = graph.nodes.find([iri("a"), iri("f")])[:, None]
    assert (on_cycles, pair_keys(last, first) in closing, pair_keys(first, last) in closing) == (2, True, False)


def test_a_hierarchy_too_deep_to_list_still_gets_no_cycle(monkeypatch):
    for module in (constraints, matrices):
        monkeypatch.setattr(module, "MOST_ANCESTORS", 1)
    assert banned(facts(P, "ba ad dc"), "abcd", acyclic=frozenset({P})) == "ab ca cb cd da db"


@pytest.mark.parametrize("most", [1, 100])
@pytest.mark.parametrize(("flipped", "own", "expected"), [(False, "ab", "ba ca cb"), (True, "ba", "ab ac bc")])
def test_a_subproperty_closes_no_cycle_with_the_property_above(monkeypatch, most, flipped, own, expected):
    for module in (constraints, matrices):
        monkeypatch.setattr(module, "MOST_ANCESTORS", most)
    above = {P: frozenset({Directed(Q, flipped)})}
    assert banned(facts(P, own) + facts(Q, "bc"), "abc", above, acyclic=frozenset({Q})) == expected


def test_no_step_puts_one_end_of_a_link_above_the_other():
    triples = facts(P, "ab cd") + facts(Q, "ad")
    assert banned(triples, "abcd", across_hierarchy=frozenset({(Q, P)})) == "ac ad bc bd da"


def test_no_link_joins_a_node_to_one_above_or_below_it():
    triples = facts(Q, "ab bc dc") + facts(P, "ad")
    assert banned(triples, "abcd", across_hierarchy=frozenset({(P, Q)})) == "ab ac ba bc ca cb cd dc"


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        (Range(Directed(P), None, value_class=K), "ab ac bb bc cb cc"),
        (Range(Directed(P), K, values=frozenset({iri("b")})), "aa ac"),
        (Range(Directed(P, True), K, values=frozenset({iri("b")})), "aa ca"),
    ],
)
def test_a_range_binds_the_instances_of_its_holder(allowed, expected):
    assert banned([*facts(P, "ab bc"), (iri("a"), RDF_TYPE, K)], "abc", ranges=frozenset({allowed})) == expected
