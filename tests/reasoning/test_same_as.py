"""What follows from `owl:sameAs`, against `owlrl`."""

import random
import re
from dataclasses import replace

import owlrl
import pytest
import rdflib

from support.memory import FreshLabels, memory_store
from support.ontologies import TYPE, random_axioms, term, terms, triples
from support.reasoner import Reasoner, pairs_of, write_file
from support.servers import VIRTUOSOS, oxigraph, virtuoso
from withprob.app.errors import LimitError
from withprob.app.reasoning import count_values
from withprob.app.reasoning.identity import MOST_COUNTED, Links
from withprob.app.settings import Settings
from withprob.app.stores import open_store
from withprob.models.data.schema import Directed

SAME = term("owl:sameAs")
CLASSES, PROPERTIES = terms(":A :B :C"), terms(":p :q :r")
NAMED = terms(":a :b :c :d :e :f :g")


class WithEquality(owlrl.OWLRL_Semantics):
    """Without eq-ref: nothing is stated to be the same as itself just for being there."""

    def one_time_rules(self):
        pass

    def rules(self, triple, cycle):
        if triple[1] == rdflib.OWL.sameAs:
            before = set(self.added_triples)
            self._equality(triple, cycle)
            self.added_triples -= {(term, rdflib.OWL.sameAs, term) for term in triple} - before
        self._properties(triple, cycle)
        self._class_axioms(triple, cycle)
        self._schema_vocabulary(triple, cycle)


def closure(stored):
    nodes = {term: rdflib.util.from_n3(term) for triple in stored for term in triple}
    names, graph = {node: term for term, node in nodes.items()}, rdflib.Graph()
    for triple in stored:
        graph.add(tuple(map(nodes.get, triple)))
    WithEquality(graph, False, False).closure()
    found = {tuple(map(names.get, triple)) for triple in graph}
    found = {triple for triple in found if None not in triple and triple[0][0] != '"'}
    return found | {(s, SAME, s) for s, p, _ in found if p == SAME}  # by eq-sym and eq-trans


def random_graph(rng, entities):
    stored = random_axioms(rng, rng.randint(0, 6), CLASSES, PROPERTIES)
    stored += [(rng.choice(entities), rng.choice(PROPERTIES), rng.choice([*entities, '"x"'])) for _ in range(7)]
    stored += [(rng.choice(entities), TYPE, rng.choice(CLASSES)) for _ in range(2)]
    stored += [(rng.choice(entities), SAME, rng.choice(entities)) for _ in range(rng.randint(1, 4))]
    return list(dict.fromkeys(stored))


def questions(rng):
    pool = [*NAMED, *CLASSES, '"x"']
    for predicate in (SAME, TYPE, *PROPERTIES):
        for ends in ((0, 0), (2, 0), (0, 3), (5, 5)):
            yield predicate, *(rng.sample(pool, size) if size else None for size in ends)


def with_millions(reasoner):
    """It then asks about the links of each term, and never reads all."""
    reasoner.ontology = reasoner.ontology.with_links(Links(MOST_COUNTED))
    return reasoner


@pytest.mark.parametrize("seed", range(20))
def test_patterns_match_what_is_stored_under_other_names(seed):
    rng = random.Random(seed)
    stored = random_graph(rng, [*NAMED, "_:x"])
    facts, remote = closure(stored), Reasoner(FreshLabels(memory_store(stored)))
    for reasoner in (Reasoner.over(stored), with_millions(Reasoner.over(stored)), with_millions(remote)):
        for question in questions(rng):
            found = [tuple(re.sub(r"-\d+$", "", term) for term in pair) for pair in reasoner.match(*question)]
            assert sorted(found) == sorted(pairs_of(facts, *question)), question


@pytest.mark.parametrize("make", ["oxigraph", *VIRTUOSOS])
def test_real_stores_give_the_same_facts(make, tmp_path):
    rng = random.Random(3)
    stored = random_graph(rng, NAMED) + triples(":a owl:sameAs :b . :c owl:sameAs :b . :d :p :a . :c :q 7")
    stored += triples(":x :s 1 . :x owl:sameAs :y . :z :t :y . :x owl:sameAs :bare")
    folder, files, facts = tmp_path / "store", [write_file(tmp_path / "data.nt", stored)], closure(stored)
    with oxigraph(folder, files) if make == "oxigraph" else virtuoso(folder, files, version=make) as server:
        store = open_store([server.url], Settings(models=tmp_path))
        for reasoner in (Reasoner(store), with_millions(Reasoner(store))):
            for predicate, subjects, objects in questions(rng):
                found = reasoner.match(predicate, subjects or NAMED, objects)
                assert found == pairs_of(facts, predicate, subjects or NAMED, objects)
            reasoner.ontology = reasoner.ontology.with_links(replace(reasoner.ontology.links, shown=frozenset()))
            assert reasoner.match(term(":s")) == {tuple(terms(":x 1")), tuple(terms(":y 1"))}
        store.close()


@pytest.mark.parametrize("links", ["", ":a owl:sameAs :a", ':a owl:sameAs "a"'])
def test_a_store_without_links_between_two_things_is_asked_nothing_more(links):
    reasoner = Reasoner.over(triples(f":a :p :b . {links}"))
    assert not reasoner.ontology.affects(term(":p"))
    assert reasoner.match(term(":p"), terms(":a")) == {tuple(terms(":a :b"))}
    assert len(reasoner.requests) == 1


def test_many_links_are_asked_for_by_name_and_too_many_are_refused():
    links = [(term(f":a{n}"), SAME, term(f":b{n}")) for n in range(300)]
    chain = [(term(f":c{n}"), SAME, term(f":c{n + 1}")) for n in range(30)]
    reasoner = Reasoner.over([*links, *chain, *triples(":b7 :p 1 . :c30 :p 2")])
    assert reasoner.match(term(":p"), terms(":a7 :c0")) == {tuple(terms(":a7 1")), tuple(terms(":c0 2"))}
    assert all(request.restriction for request in reasoner.requests)
    with pytest.raises(LimitError, match="owl:sameAs links bear on one pattern"):
        reasoner.match(term(":p"), terms(":c0"), max_rows=10)


def test_a_property_below_same_as_links_too():
    reasoner = Reasoner.over(triples("skos:exactMatch rdfs:subPropertyOf owl:sameAs . :a skos:exactMatch :b . :a :p 1"))
    assert reasoner.match(term(":p"), terms(":b")) == {tuple(terms(":b 1"))}


def test_two_names_of_one_value_are_counted_once():
    reasoner = Reasoner.over(triples(":a :p :x . :b :p :y . :b :p :z . :c :p :x . :a owl:sameAs :b . :x owl:sameAs :y"))

    def select(request):
        return reasoner.store.select(replace(request, dataset=reasoner.dataset))

    counts = count_values(reasoner.ontology, select, {Directed(term(":p"))}, set(terms(":a :c :d")))
    assert counts == {term(":a"): 2, term(":c"): 1}
