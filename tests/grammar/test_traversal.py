import dataclasses

import pytest

from withprob.grammar import in_scope, parse, parse_group, to_sparql, transform, tree, walk
from withprob.grammar.tree import Var

EVERYTHING = [
    """SELECT ?v1 (GROUP_CONCAT(?v2; SEPARATOR="") AS ?v3) FROM <x:g> {
      ?v4 ^<x:a>/<x:b>*|!(<x:c>|^<x:d>) ?v5 . ?v6 ?v7 ?v8 WITH PROB ?v9
      { OPTIONAL { MINUS { GRAPH ?v10 { SERVICE ?v11 {} } } } } WITH PROB ?v12 UNION { SELECT ?v13 {} }
      FILTER(?v14 && STR(?v15) && EXISTS { BIND(?v16 AS ?v17) })
    } GROUP BY ?v1 HAVING (?v18) ORDER BY ?v19 LIMIT 1 OFFSET 2 VALUES ?v20 { UNDEF <x:e> }""",
    "BASE <x:> CONSTRUCT { ?v1 a [] } {}",
    "DESCRIBE ?v1",
    "ASK {}",
]


def test_the_samples_have_every_kind_of_node():
    kinds = {kind for kind in vars(tree).values() if dataclasses.is_dataclass(kind)}
    assert {type(node) for text in EVERYTHING for node in walk(parse(text))} == {*kinds, str}


def test_walk_goes_in_the_order_of_the_text():
    names = [node.name for node in walk(parse(EVERYTHING[0])) if isinstance(node, Var)]
    assert list(dict.fromkeys(names)) == [f"v{number}" for number in range(1, 21)]


@pytest.mark.parametrize("text", EVERYTHING)
def test_transform_reaches_every_variable_and_term_and_keeps_the_rest(text):
    def rename(node):
        if isinstance(node, Var):
            return Var(node.name.replace("v", "w"))
        return node.replace("<x:c", "<y:c").replace("<x:e", "<y:e") if isinstance(node, str) else node

    renamed = text.replace("?v", "?w").replace("<x:c", "<y:c").replace("<x:e", "<y:e")
    assert transform(parse(text), rename) == parse(renamed)


def test_transform_works_from_the_leaves_up():
    def unwrap(node):
        only_a_group = isinstance(node, tree.Group) and [*map(type, node.elements)] == [tree.Group]
        return node.elements[0] if only_a_group else node

    assert to_sparql(transform(parse_group("{{{ ?s ?p ?o }}}"), unwrap)) == "{ ?s ?p ?o . }"


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("?b ?a ?b WITH PROB ?p . { ?c a [] } WITH PROB ?q", "bapcq"),
        ("{ ?a a 1 } UNION { ?b a 1 } OPTIONAL { ?c a 1 } GRAPH ?g { ?d a 1 } SERVICE ?s { ?e a 1 }", "abcgdse"),
        ("MINUS { ?a a 1 WITH PROB ?p } FILTER(?b && EXISTS { ?c a 1 } WITH PROB ?q)", ""),
        ("BIND(?x AS ?a) VALUES (?b ?c) {}", "abc"),
        ("SELECT ?b (?x AS ?a) { ?x ?y ?b WITH PROB ?p }", "ba"),
        ("SELECT * { ?a a 1 } WITH PROB ?p VALUES ?b {}", "apb"),
    ],
)
def test_in_scope(pattern, names):
    assert in_scope(parse_group(pattern)) == tuple(map(Var, names))
