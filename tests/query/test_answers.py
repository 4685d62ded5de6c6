"""Answers that the random queries of tests/conformance do not reach."""

import random


def test_service_around_the_whole_pattern_is_a_marked_where(data):
    films = data(":ann :actsIn :roma .", ":ann :actsIn :heat 0.5\n :bob :actsIn :heat 0.2\n :bob :actsIn :roma 0.2")
    pattern = "{ ?a :actsIn ?f FILTER(?p > 0.3 && ?p < 1) }"
    assert films.rows(f"SELECT DISTINCT ?a ?p {pattern} WITH PROB ?p") == [":bob 0.36"]
    assert films.rows(f"SELECT DISTINCT ?a ?p {{ SERVICE <urn:withprob:p> {pattern} }}") == [":bob 0.36"]


def test_literals_of_mixed_types_sort_by_kind(crowd):
    numbers = random.Random(0).sample(range(3000), 400)
    values = [f'"{number}"' if at % 2 else str(number) for at, number in enumerate(numbers)]
    query = f"SELECT ?v {{ :u0 :likes :f0 WITH PROB ?p VALUES ?v {{ {' '.join(values)} }} }} ORDER BY ?v"
    assert crowd.rows(query) == [*map(str, sorted(numbers[::2])), *sorted(map(str, numbers[1::2]))]


def test_a_probability_is_known_by_its_scope_and_not_by_its_name(crowd):
    likeliest = "{ SELECT ?a (?p AS ?q) { ?a :likes :f0 WITH PROB ?p } }"
    answer = crowd.answer(f"SELECT ?a ?p ?q {{ {likeliest} ?a ?p ?o }} LIMIT 1")
    assert answer.result.probabilities == ("q",)
    assert answer.result.rows[0][0] == "<http://example.org/u11>"


def test_a_merged_variable_predicate_sees_no_entailed_facts(data):
    family = data(":mother rdfs:subPropertyOf :parent . :ann :mother :eve .", ":bob :parent :eve 0.5")
    assert ":parent 0.5" in family.rows("SELECT DISTINCT ?property ?p { ?s ?property ?o WITH PROB ?p }")
