"""Derived properties with no definition, from the data to queries and lists."""

import re
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
import rdflib

from support.clubs import PREFIXES
from support.servers import oxigraph, virtuoso
from withprob.app import UsageError, connect
from withprob.app.rdf.paths import read_property

EX = rdflib.Namespace("http://example.org/")
RDF = "PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> PREFIX : <http://example.org/> "
BORN, DIED = ":event[a :Birth]/:place", ":event[a :Death]/:place"


def villagers():
    """All that happens to a villager happens in the town of their farm. Little is recorded of `:v0`."""
    lines = [f':farm{k} :near :town{k} . :town{k} a :Town ; rdfs:label "Town {k}" .' for k in range(16)]
    for n in range(160):
        town, other = f":town{n % 16}", f":town{(n + 1) % 16}"
        lines.append(f':v{n} a :Villager ; rdfs:label "Villager {n}" ; :farm :farm{n % 16} .')
        if n:
            lines.append(f":v{n} :event [ a :Birth ; :place {town} ; :year {1700 + n} ] .")
            lines.append(
                f":v{n} :event [ a :Death ; :place {other} ; :year {1690 if n == 9 else 1740 + n + n % 30} ] ."
            )
            lines.append(f":v{n} :route ( :inn{n % 16} :mill{n % 16} ) .")
            for k, guild in enumerate((f":guild{n % 16}", f":club{n % 16}")):
                end = 1500 if (n, k) == (5, 0) else 1730 + n + k + n % 7
                lines.append(f":m{n}-{k} a :Post ; :holder :v{n} ; :at {guild} ; :from {1720 + n + k} ; :to {end} .")
    return PREFIXES + "\n".join(lines)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("derived") / "villagers.ttl"
    file.write_text(villagers())
    return file


@pytest.fixture(scope="module")
def graph(file):
    with connect(file, models=file.with_name("models")) as graph:
        yield graph


def best(graph, pattern, count=1):
    rows = graph.query(f"{RDF} SELECT ?o ?p {{ {{ {pattern} }} WITH PROB ?p }} LIMIT {count}").rows
    return [(o.removeprefix(EX), p.value) for o, p in rows]


PATTERNS = {
    ":v0 :event [ a :Birth ; :place ?o ]": {"town0"},
    "?death :place ?o ; a :Death . :v0 :event ?death": {"town1"},
    ":v0 :event/:place ?o": {"town0", "town1"},
    ":v0 :event [ a ?o ; :place :town1 ]": {"Death"},
    "[] a :Post ; :holder :v0 ; :at ?o": {"guild0", "club0"},
    "?o ^:at/:holder :v0": {"guild0", "club0"},
    ":v0 :route/rdf:rest*/rdf:first ?o": {"inn0", "mill0"},
}


@pytest.mark.parametrize(("pattern", "values"), PATTERNS.items())
def test_a_pattern_as_it_is_stored_gets_one_probability(graph, pattern, values):
    found = best(graph, pattern, len(values))
    assert {value for value, _ in found} == values
    assert all(0.5 < p < 1 for _, p in found)


def test_the_manuals_queries_have_estimates(graph):
    queries = re.findall(r"```sparql\n(.*?)```", (Path(__file__).parents[2] / "docs/events.md").read_text(), re.DOTALL)
    assert len(queries) == 3
    for query in queries:
        assert any(row.p.value < 1 for row in graph.query(query.replace("LIMIT 10", "LIMIT 200")).rows)


def test_the_same_pattern_with_another_class_gets_another_plan(graph):
    for kind, town in [("Birth", "town0"), ("Death", "town1")] * 2:
        assert best(graph, f":v0 :event [ a :{kind} ; :place ?o ]")[0][0] == town


@pytest.mark.parametrize(
    "pattern",
    ["?s :event ?e . ?e :place ?o", "?s :event ?e . ?e a ?kind ; :year ?o", "?m :holder ?s ; :at ?o ; :from ?year"],
)
def test_the_rows_at_1_are_those_of_the_store(graph, pattern):
    marked = graph.query(f"SELECT ?s ?o {{ {{ {pattern} }} WITH PROB ?p FILTER(?p = 1) }}").rows
    assert Counter(marked) == Counter(graph.query(f"SELECT ?s ?o {{ {pattern} }}").rows) != Counter()


def test_an_estimate_has_no_node_that_other_patterns_could_join(graph):
    pattern = "{ ?m :holder :v0 ; :at :guild0 } WITH PROB ?p"
    assert graph.query(f"SELECT ?m {{ {pattern} }}").rows == [(None,)]
    ((node, year),) = graph.query(f"SELECT ?m ?year {{ {pattern} OPTIONAL {{ ?m :from ?year }} }}").rows
    assert (node.startswith("urn:withprob:new:"), year) == (True, None)
    assert not graph.query(f"SELECT ?year {{ {pattern} ?m :from ?year }}").rows


def test_a_mark_on_one_step_gives_the_facts_and_the_way_to_estimates(graph):
    answer = graph.query("SELECT ?p { ?m :at :guild0 WITH PROB ?p }")
    assert [p.value for (p,) in answer.rows] == [1] * 9
    assert f"such as ^<{EX}holder>/<{EX}at>" in answer.notices[0]


def test_a_gap_is_one_row_with_both_ends_that_why_explains(graph):
    page = graph.gaps(entity=":v0", predict=BORN)
    subject, path, town = page.rows[0].triple
    assert (subject, path.n3(), town) == (EX.v0, read_property(BORN, {"": str(EX)}), EX.town0)
    assert page.labels[path] == "Birth / place"
    assert graph.why(subject, path, town).probability == page.rows[0].probability
    assert graph.why(":v1", DIED, ":town2").status == "stored"


def test_a_path_with_conditions_works_in_rdflib(graph, file):
    path = graph.gaps(entity=":v0", predict=DIED).rows[0].triple[1]
    assert list(rdflib.Graph().parse(file).objects(EX.v1, path)) == [EX.town2]


def test_provenance_names_the_relation(graph):
    answer = graph.query("SELECT ?o ?p { { :v0 :event [ a :Birth ; :place ?o ] } WITH PROB ?p } LIMIT 1")
    ((subject, path, town),) = graph.provenance(answer, 0)["p"].matches[0].marked
    assert (subject, path.n3(), town) == (EX.v0, read_property(BORN, {"": str(EX)}), EX.town0)


def test_the_audit_compares_dates_across_nodes_and_on_one(graph):
    page = graph.audit(limit=4)
    found = {(row.triple[0], row.triple[2].toPython()) for row in page.rows}
    assert {(EX.v9, 1690), (EX["m5-0"], 1500)} <= found
    assert page.labels[EX["m5-0"]] == "Post of Villager 5"


def test_an_empty_list_says_that_the_model_cannot_tell(tmp_path):
    (tmp_path / "few.ttl").write_text(PREFIXES + "".join(f":a{n} :code 'c{n}' ." for n in range(30)))
    with connect(tmp_path / "few.ttl", models=tmp_path / "models") as graph:
        page = graph.gaps()
    assert (page.rows, page.notices) == (
        [],
        ["The model cannot tell what is missing here: it found no links to learn from."],
    )


@pytest.mark.parametrize("server", [oxigraph, virtuoso])
def test_an_endpoint_gives_the_same_answers(graph, file, tmp_path, server):
    with ExitStack() as stack:
        url = stack.enter_context(server(tmp_path, [file])).url
        remote = stack.enter_context(connect(url, models=tmp_path / "models"))
        for pattern in PATTERNS:
            for asked in pattern, pattern.replace(":v0", ":v1"):
                assert best(remote, asked, 3) == best(graph, asked, 3)


@pytest.mark.parametrize("text", [":event[a ?kind]/:place", ":event[:note 'a<b']/:place", ":event[a :Birth]/"])
def test_a_path_with_a_faulty_condition_is_refused(text):
    with pytest.raises(UsageError, match=r"no path|no property"):
        read_property(text, {"": str(EX)})
