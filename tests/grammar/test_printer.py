import pyoxigraph as ox
import pytest
import rdflib

from withprob.grammar import parse, parse_group, to_sparql, tree
from withprob.grammar.tree import Group, Mark, Triple, Var


@pytest.mark.parametrize(
    "expression",
    [
        "?a - ?b - ?c",
        "?a - (?b - ?c)",
        "(?a + ?b) * ?c / (?d * 2.5)",
        "(?a || ?b) && ?c || (?d || ?e)",
        "(?a < ?b) = (?c IN (1, -2))",
        "!(!?a) && -(1) < -(-1) + -?b",
        "!EXISTS {} || NOT EXISTS { ?s a ?o . }",
        'REGEX(STR(?a), "^a", "i") = true',
        "<x:f>() + <x:g>(?a, ?b)",
    ],
)
def test_expressions_get_just_the_parentheses_they_need(expression):
    assert to_sparql(parse_group(f"FILTER((({expression})))").elements[0].condition) == expression


@pytest.mark.parametrize("path", ["(a|a)/a", "a|a/^a*", "(^a)+", "^(^a)", "(a*)?", "^(a/a)", "!(<x:a>|^<x:b>)*", "!()"])
def test_paths_get_just_the_parentheses_they_need(path):
    assert to_sparql(parse_group(f"?s (({path})) ?o").elements[0].predicate) == path


@pytest.mark.parametrize(
    "query",
    [
        "BASE <http://a/> SELECT DISTINCT ?a (IRI(?b) AS ?c) FROM <x:g> FROM NAMED <x:h> WHERE {} LIMIT 0 OFFSET 2",
        'SELECT (GROUP_CONCAT(DISTINCT ?a; SEPARATOR="|") AS ?b) WHERE {} GROUP BY ?c (1 AS ?d) HAVING (COUNT(*) > 1)',
        "ASK WHERE { SELECT * WHERE {} ORDER BY ?a DESC(?b) (STR(?c)) VALUES (?a ?b) { (1 UNDEF) } }",
        "DESCRIBE <x:a> ?b WHERE { VALUES ?b { 1 2 } VALUES () { () } SERVICE SILENT ?b {} }",
    ],
)
def test_queries(query):
    assert to_sparql(parse(query)) == query


def test_trees_that_no_text_gives_still_print_as_valid_queries():
    select = parse("SELECT * {}")
    marked = Group((), Mark(Var("p")))
    assert to_sparql(Group((select, select))) == "{ { SELECT * WHERE {} } { SELECT * WHERE {} } }"
    assert to_sparql(tree.Union((Group(()), marked))) == "{} UNION { {} WITH PROB ?p }"


@pytest.mark.parametrize(
    "term",
    ["<x:a> } #>", "<x:a b>", r"<x:\u003E>", '"a" } #"', '"a\\"', '"a\n"', '"a"@en }', '"a"^^<x:>>', "_:a }", ""],
)
def test_a_malformed_term_is_never_written(term):
    for node in (
        Triple(Var("s"), Var("p"), term),
        Triple(Var("s"), term, Var("o")),
        tree.Values((Var("a"),), ((term,),)),
    ):
        with pytest.raises(ValueError, match="not an RDF term"):
            to_sparql(node)


@pytest.mark.parametrize("value", [r"\u0022 } #", r"\\U00000022", "\\", "\"'\r\n\x00"])
def test_text_stays_text_whenever_a_store_expands_escapes(value):
    select = tree.Select((tree.Bind(str(ox.Literal(value)), Var("x")),))
    text = to_sparql(tree.Query(select, Group(())))
    assert next(ox.Store().query(text))[0].value == value
    assert str(next(iter(rdflib.Graph().query(text)))[0]) == value
