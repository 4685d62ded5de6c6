"""What an ontology's own statements rule out, and what a hold-out may hide of them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from support.graphs import dataset_of, iri
from withprob.models import matrices
from withprob.models.arrays import pair_keys
from withprob.models.data.constraints import find_bans
from withprob.models.data.property_paths import SUBCLASS, SUBPROPERTY
from withprob.models.data.schema import Directed, Schema
from withprob.models.data.terms import RDF_TYPE
from withprob.models.validation.holdout import FOLDS, Splitter

P, Q = iri("p"), iri("q")


def some(property):
    owl = "http://www.w3.org/2002/07/owl#"
    return f"{SUBCLASS}[<{owl}onProperty> {property}]/<{owl}someValuesFrom>"


def facts(name, pairs):
    return [(iri(subject), name, iri(object)) for subject, object in pairs.split()]


def classes(letters):
    return frozenset(map(iri, letters))


def ontology(stored, others=(), unstored="", **axioms):
    links = [*stored.split(), *unstored.split()]
    above = {iri(lower): classes(upper for each, upper in links if each == lower) for lower, _ in links}
    return dataset_of([*facts(SUBCLASS, stored), *others], Schema(superclasses=above, **axioms))


def banned(dataset, nodes, name=SUBCLASS):
    pairs, bans = [one + other for one, other in product(nodes, repeat=2) if one != other], find_bans(dataset, name)
    subjects, objects = (dataset.graph.nodes.find([iri(pair[end]) for pair in pairs]) for end in (0, 1))
    is_banned = bans.rule_out(subjects, objects) | np.isin(pair_keys(subjects, objects), bans.pairs)
    return " ".join(np.array(pairs)[is_banned])


def test_no_ancestor_and_no_descendant_is_a_new_parent():
    assert banned(ontology("ab bc dc"), "abcd") == "ac ba ca cb cd"


def test_a_chain_may_lead_through_classes_that_were_not_read():
    assert banned(ontology("ab cd", unstored="bx xc"), "abcd") == "ac ad ba bc bd ca cb da db dc"


def test_a_hierarchy_too_deep_to_list_still_gets_no_cycle(monkeypatch):
    monkeypatch.setattr(matrices, "MOST_ANCESTORS", 1)
    assert "ea" in banned(ontology("ab bc cd de"), "ae")


def test_neither_a_class_nor_its_subclass_comes_under_two_disjoint_ones():
    """a is under x and under m, so m cannot go under y or its subclass b. Nothing keeps n from it."""
    found = banned(ontology("ax am by nr", disjoint=(classes("xy"),)), "abmnxy").split()
    assert {"ab", "ay", "ba", "bx", "mb", "my", "xy", "xb", "yx", "ya"} <= set(found)
    assert {"nb", "ny", "bm", "ym", "mx", "an"}.isdisjoint(found)


def test_properties_have_a_hierarchy_too():
    above = {iri("a"): frozenset({Directed(iri("b"))}), iri("b"): frozenset({Directed(iri("c"))})}
    dataset = dataset_of(facts(SUBPROPERTY, "ab bc"), Schema(superproperties=above))
    assert banned(dataset, "abc", SUBPROPERTY) == "ac ba ca cb"


@pytest.mark.parametrize(
    ("restrictions", "axioms", "expected"),
    [
        (facts(some(P), "bx"), {}, "ax ay by"),
        (facts(some(P), "ay") + facts(some(Q), "bx"), {}, ""),
        (
            facts(some(P), "ya") + facts(some(Q), "bx"),
            {"superproperties": {Q: frozenset({Directed(P)})}},
            "ax ay bx by xa xb yb",
        ),
        (facts(some(P), "by yz"), {}, "ay xz"),
        (facts(some(P), "bx yz"), {"transitive": frozenset({P})}, "ax ay az by bz xz"),
        (facts(some(P), "ay"), {"domains": {P: classes("b")}, "disjoint": (classes("bx"),)}, "xa xb xy ya yb yx"),
        (facts(some(P), "ay"), {"ranges": {P: classes("y")}, "disjoint": (classes("ay"),)}, "ba xa ya"),
    ],
)
def test_no_restriction_is_entailed_or_unsatisfiable(restrictions, axioms, expected):
    nodes = "abxy" + "z" * any(iri("z") in triple for triple in restrictions)
    assert banned(ontology("ab xy", restrictions, **axioms), nodes, some(P)) == expected


def test_a_hidden_link_is_neither_entailed_by_those_in_sight_nor_banned():
    leaves = [iri(f"leaf{number}") for number in range(60)]
    triples = [*facts(SUBCLASS, "ab"), *((leaf, SUBCLASS, iri(upper)) for leaf in leaves for upper in "ab")]
    above = dict.fromkeys(leaves, classes("ab")) | {iri("a"): classes("b")}
    dataset, hidden = dataset_of(triples, Schema(superclasses=above)), set()
    for fold in range(FOLDS):
        held = Splitter(dataset).fold(fold, 0)
        gone = held.hidden[SUBCLASS]
        hidden |= set(zip(*map(dataset.graph.nodes.take, gone.ends()), strict=True))
        assert not np.isin(gone.keys(), find_bans(held.visible, SUBCLASS).pairs).any()
    assert hidden == {(iri("a"), iri("b")), *((leaf, iri("a")) for leaf in leaves)}


def test_the_classes_of_an_instance_do_not_give_a_hidden_parent_away():
    whole = ontology("ab bc", facts(RDF_TYPE, "xa xb xc"))
    types = replace(whole.graph.relations[RDF_TYPE], entailed=np.array([False, True, True]))
    whole = whole.with_relations({**whole.graph.relations, RDF_TYPE: types})
    left = Splitter(whole).hide({SUBCLASS: np.array([False, True])}).visible.graph.relations[RDF_TYPE]
    assert whole.graph.nodes.take(left.objects) == [iri("a"), iri("b")]
