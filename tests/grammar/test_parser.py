import pickle
import subprocess
import sys

import pyoxigraph as ox
import pytest

from withprob.grammar import ParseError, locate, parse, parse_group, tree
from withprob.grammar.terms import RDF, XSD
from withprob.grammar.tree import Operation, Triple, Var

PREFIXES = {"": "http://example.org/", "xsd": XSD}


def object_of(written):
    return parse_group(f"?s ?p {written}", PREFIXES).elements[0].object


@pytest.mark.parametrize(
    ("written", "term"),
    [
        (r":AC\/DC", "<http://example.org/AC/DC>"),
        (":green%20tea", "<http://example.org/green%20tea>"),
        (":v1.2.", "<http://example.org/v1.2>"),
        (":1:é", "<http://example.org/1:é>"),
        (r"<x:\u00e9>", "<x:é>"),
        ("007", f'"007"^^<{XSD}integer>'),
        ("1.", f'"1"^^<{XSD}integer>'),
        ("+.50", f'"+.50"^^<{XSD}decimal>'),
        ("-1.E3", f'"-1.E3"^^<{XSD}double>'),
        ("TRUE", f'"true"^^<{XSD}boolean>'),
        ("'a'@EN-gb", '"a"@en-gb'),
        ("'a'^^xsd:string", '"a"'),
        ("'''a\"\n\tb'c'''", '"a\\"\\n\\tb\'c"'),
        (r'"\\u0041\u0041"', r'"\\u0041A"'),
        ("()", f"<{RDF}nil>"),
    ],
)
def test_terms(written, term):
    assert object_of(written) == term


def test_strings_are_escaped_as_oxigraph_does():
    characters = [*map(chr, range(0x100)), "\u2028", "\ufffe", "\uffff", "\U0001f46a"]
    written = "".join(f"\\U{ord(character):08X}" for character in characters)
    assert object_of(f'"{written}"') == str(ox.Literal("".join(characters)))


@pytest.mark.parametrize("base", ["http://a/b/c/d;p?q", "http://a", "app://a/b/"])
@pytest.mark.parametrize("reference", ["", "#", "g", "./g/.", "../../../g", "/g/../h", "//g", "?y", "g?y/../x#s", ".."])
def test_relative_iris_resolve_as_in_oxigraph(base, reference):
    text = f"BASE <{base}> SELECT (<{reference}> AS ?x) {{}}"
    assert parse(text).form.items[0].expression == str(next(ox.Store().query(text))[0])


def test_dots_and_comparisons_without_spaces():
    likes, age, test = parse_group("?s :likes :v1.2.?s :age ?a FILTER(?a<40 && ?a>20)", PREFIXES).elements
    assert (likes.object, age.subject) == ("<http://example.org/v1.2>", Var("s"))
    assert [operand.operator for operand in test.condition.operands] == ["<", ">"]


def test_precedence():
    a, b, c = map(Var, "abc")
    one = f'"1"^^<{XSD}integer>'
    difference = Operation("-", (Operation("-", (a, b)), Operation("*", (one, Operation("-", (c,))))))
    conjunction = Operation("&&", (Operation("!", (b,)), Operation("NOT IN", (difference, a, b))))
    assert parse_group("FILTER(?a || !?b && ?a - ?b -1 * -?c NOT IN (?a, ?b) || ?c)").elements == (
        tree.Filter(Operation("||", (a, conjunction, c))),
    )


def test_path_precedence():
    path = parse_group("?s ^<x:a>*/a|!(<x:b>|^<x:c>) ?o").elements[0].predicate
    steps = (tree.InversePath(tree.RepeatedPath("<x:a>", "*")), f"<{RDF}type>")
    assert path == tree.AlternativePath((tree.SequencePath(steps), tree.NegatedPath(("<x:b>",), ("<x:c>",))))


def test_anonymous_nodes_avoid_written_labels():
    first, second = parse_group("[] ?p [] . _:b0 ?p _:b2").elements
    assert len({first.subject, first.object, second.subject, second.object}) == 4


def test_collections_are_spelled_out():
    assert parse_group("?s ?p (?a)").elements == (
        Triple(Var("s"), Var("p"), "_:b0"),
        Triple("_:b0", f"<{RDF}first>", Var("a")),
        Triple("_:b0", f"<{RDF}rest>", f"<{RDF}nil>"),
    )


def test_declared_prefixes_win_over_the_fallback():
    query = parse("PREFIX : <x:> ASK { :a xsd:b ?c }", prefixes=PREFIXES)
    assert query.where.elements == (Triple("<x:a>", f"<{XSD}b>", Var("c")),)
    assert query.prefixes == (("", "x:"),)


def test_a_fallback_prefix_cannot_break_out_of_its_iri():
    with pytest.raises(ParseError, match="cannot hold '>'"):
        parse("ASK { ?s ?p :o }", prefixes={"": "x:> } #"})


def test_a_byte_order_mark_and_windows_line_ends_change_nothing():
    assert parse("\ufeff# all\r\nASK {\r\n?s ?p ?o # any\r\n}\r\n") == parse("ASK { ?s ?p ?o }")


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("▶", "the text ends"),
        ("▶SELEKT * {}", "found 'SELEKT'"),
        ("SELECT ▶WHERE {}", "a variable"),
        ("SELECT ?a▶, ?b {}", "WHERE or '{'"),
        ("ASK { ?s ?p ?o▶\n", "the text ends"),
        ("ASK { OPTIONAL { { ?s ?p ?o ▶?s ?p ?o } } }", "'.', ';', ',' or '}'"),
        ("ASK { ?s ?p ▶}", "an object"),
        ("ASK { ?s ▶age ?o }", "a predicate, found 'age'"),
        ("ASK { ?s ?p ▶'open }", "not closed"),
        (r"ASK { FILTER(REGEX(?o, ▶'\d')) }", "backslash"),
        ("ASK { ?s ?p ▶<x:a b> }", "no spaces"),
        (r"ASK { ?s ?p ▶<x:\u003E> }", "cannot hold '>'"),
        (r"ASK { ?s ?p ▶'\uD800' }", "not a Unicode character"),
        ("ASK { ?s ?p '▶\ud800' }", "not a Unicode character"),
        ("ASK { ?s ?p ▶<o> }", "BASE"),
        ("ASK { ?s ▶foaf:name ?o }", "PREFIX foaf:"),
        ("ASK { FILTER(?a▶<40&&?a>20) }", "put a space"),
        ("ASK { FILTER(1 < 2 ▶< 3) }", "cannot follow a comparison"),
        ("ASK { FILTER(1 IN (1) ▶+ 3) }", "cannot follow a comparison"),
        ("ASK { FILTER(1 + (2 * ▶)) }", "an expression"),
        ("ASK { FILTER(▶REGEX(?a)) }", "2 or 3 arguments, not 1"),
        ("ASK { ?s ?p ?o BIND(1 AS ▶?o) }", "bound already"),
        ("ASK { ?s ?p ?o WITH PROB ?x BIND(1 AS ▶?x) }", "bound already"),
        ("ASK { _:a ?p ?o OPTIONAL { ▶_:a ?p ?o } }", "another basic"),
        ("ASK { VALUES (?a ?b) { (1 2) ▶(1) } }", "2, not 1"),
        ("ASK { VALUES (?a ▶?a) {} }", "twice"),
        ("ASK { FILTER(1 < ▶COUNT(*)) }", "HAVING"),
        ("ASK { BIND(▶SUM(?a) AS ?b) }", "BIND"),
        ("SELECT (SUM(▶MAX(?a)) AS ?b) {}", "another aggregate"),
        ("SELECT ?a {} GROUP BY ?a ▶COUNT(*)", "GROUP BY"),
        ("SELECT ▶?a (COUNT(*) AS ?n) {}", "?a is not grouped"),
        ("SELECT ?a ▶(?b + 1 AS ?c) {} GROUP BY ?a", "?b is not grouped"),
        ("SELECT ▶* {} GROUP BY ?a", "cannot be grouped"),
        ("SELECT ▶(1 AS ?s) { ?s ?p ?o }", "in use already"),
        ("CONSTRUCT WHERE ▶{ FILTER(true) }", "only triples"),
        ("ASK {} LIMIT ▶1.5", "whole number"),
        ("ASK {} LIMIT 1 ▶ORDER BY ?a", "the end of the query"),
    ],
)
def test_faults_are_named_at_their_place(query, reason):
    with pytest.raises(ParseError) as fault:
        parse(query.replace("▶", ""))
    assert reason in fault.value.message
    assert fault.value.position == query.index("▶")


@pytest.mark.parametrize(
    "query",
    [
        "ASK { FILTER EXISTS { SELECT (COUNT(*) AS ?n) {} } }",
        "SELECT ?a { { SELECT ?a (COUNT(*) AS ?n) {} GROUP BY ?a } }",
        "SELECT (COUNT(*) AS ?n) (?n + 1 AS ?m) {}",
        "ASK { MINUS { ?s ?p ?o } { SELECT ?p { ?s ?p ?o } } BIND(1 AS ?s) }",
        "ASK { _:a ?p ?o FILTER(?o) _:a ?q ?o }",
        "CONSTRUCT { _:a ?p ?o } { _:a ?p ?o }",
    ],
)
def test_near_misses_of_the_static_rules_are_accepted(query):
    assert isinstance(parse(query), tree.Query)


def test_an_error_shows_its_line_and_survives_pickling():
    with pytest.raises(ParseError) as fault:
        parse("SELECT *\r\n{\n\t?s ?p ; }\n")
    assert str(pickle.loads(pickle.dumps(fault.value))).splitlines() == [
        "Line 3, column 8: Expected an object, found ';'.",
        "  ?s ?p ; }",
        "        ^",
    ]


def test_an_error_shows_only_part_of_a_long_line():
    with pytest.raises(ParseError) as fault:
        parse(f"ASK {{ {'?s ?p ?o . ' * 100} ! {'?s ?p ?o . ' * 100} }}")
    _, excerpt, caret = str(fault.value).splitlines()
    assert len(excerpt) < 130
    assert excerpt[caret.index("^")] == "!"


def test_locate():
    assert [locate("a\nbc", position) for position in range(5)] == [(1, 1), (1, 2), (2, 1), (2, 2), (2, 3)]


def run_fresh(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_scanning_does_not_load_pyparsing():
    run_fresh("import sys, withprob.grammar as g; g.scan('ASK {}'); assert 'pyparsing' not in sys.modules")


def test_first_parses_in_many_threads_do_not_mix():
    run_fresh("""
import sys
from concurrent.futures import ThreadPoolExecutor
from withprob.grammar import parse, to_sparql

def check(n):
    printed = to_sparql(parse(f"PREFIX : <x:{n}> ASK {{ [] :a/:b {n} WITH PROB ?p }}"))
    assert printed == f"ASK WHERE {{ _:b0 <x:{n}a>/<x:{n}b> {n} WITH PROB ?p . }}"

sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(8) as pool:
    list(pool.map(check, range(200)))
""")
