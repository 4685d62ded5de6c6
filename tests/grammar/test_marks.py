import pytest

from withprob.grammar import ParseError, parse, parse_group, scan, to_sparql, tree, walk

PREFIXES = {"": "x:"}


def printed(pattern):
    return to_sparql(parse_group(pattern, PREFIXES)).replace("<x:", ":").replace(">", "")[2:-2]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("?a :k ?b WITH PROB ?p", "?a :k ?b WITH PROB ?p ."),
        ("?a :k ?b with # why\n prob$p.", "?a :k ?b WITH PROB ?p ."),
        ("?a :k ?b . WITH PROB ?p", "?a :k ?b WITH PROB ?p ."),
        ('?a :k "b"@en.WITH PROB ?p', '?a :k "b"@en WITH PROB ?p .'),
        ("?a :k 1.WITH PROB ?p . ?b :k ?c", "?a :k 1 WITH PROB ?p . ?b :k ?c ."),
        ("?a :k ?b . ?b :k ?c . WITH PROB ?p ?c :k ?d", "?a :k ?b . ?b :k ?c WITH PROB ?p . ?c :k ?d ."),
        (
            "?a :k ?b WITH PROB ?p, ?c ; :j ?d WITH PROB ?q",
            "?a :k ?b WITH PROB ?p . ?a :k ?c . ?a :j ?d WITH PROB ?q .",
        ),
        ("?a :k [ :j ?b WITH PROB ?p ]", "?a :k _:b0 . _:b0 :j ?b WITH PROB ?p ."),
        ("?a :k [] WITH PROB ?p", "?a :k _:b0 WITH PROB ?p ."),
        ("?a ?k ?b WITH PROB ?p", "?a ?k ?b WITH PROB ?p ."),
        ("?a :k/^:j|:i ?b WITH PROB ?p", "?a :k/^:j|:i ?b WITH PROB ?p ."),
        ("{ ?a :k* ?b } WITH PROB ?p .", "{ ?a :k* ?b . } WITH PROB ?p"),
        ("SERVICE <urn:withprob:p> { ?a :k ?b }", "{ ?a :k ?b . } WITH PROB ?p"),
        ("SERVICE SILENT <urn:withprob:p_2> {}", "{} WITH PROB ?p_2"),
        ("OPTIONAL {} WITH PROB ?p", "OPTIONAL {} WITH PROB ?p"),
        ("MINUS {} WITH PROB ?p", "MINUS {} WITH PROB ?p"),
        ("FILTER NOT EXISTS {} WITH PROB ?p", "FILTER NOT EXISTS {} WITH PROB ?p"),
        ("{ SELECT ?p {} WITH PROB ?p LIMIT 1 }", "{ SELECT ?p WHERE {} WITH PROB ?p LIMIT 1 }"),
        ("{} WITH PROB ?p UNION {}", "{} WITH PROB ?p UNION {}"),
        ("{ {} UNION {} } WITH PROB ?p", "{ {} UNION {} } WITH PROB ?p"),
        ("?a :k ?b WITH PROB ?p GRAPH ?g {}", "?a :k ?b WITH PROB ?p . GRAPH ?g {}"),
    ],
)
def test_spellings(pattern, expected):
    assert printed(pattern) == expected
    assert printed(expected) == expected
    assert scan(f"ASK {{ {pattern} }}").marked


def test_a_mark_knows_its_position():
    text = "SELECT *\n{\t?a ?k ?b WITH PROB ?q } WITH PROB ?p"
    marks = [node for node in walk(parse(text)) if isinstance(node, tree.Mark)]
    assert [text[mark.position :][:12] for mark in marks] == ["WITH PROB ?q", "WITH PROB ?p"]


def test_a_mark_on_the_line_of_a_prefix_that_ends_in_a_hash():
    text = "PREFIX v: <http://example.org/v#> ASK { ?a v:k ?b WITH PROB ?p }"
    assert scan(text).marked
    assert parse(text).where.elements[0].mark == tree.Mark(tree.Var("p"))


def test_the_service_spelling_may_be_a_prefixed_name():
    text = "PREFIX prob: <urn:withprob:> ASK { SERVICE prob:p {} }"
    assert (scan(text).marked, scan(text).services) == (True, ())
    assert parse(text).where.elements == (tree.Group((), tree.Mark(tree.Var("p"))),)


def test_construct_where_keeps_its_marks_out_of_the_template():
    assert to_sparql(parse("CONSTRUCT WHERE { ?a ?k ?b WITH PROB ?p }")) == (
        "CONSTRUCT { ?a ?k ?b . } WHERE { ?a ?k ?b WITH PROB ?p . }"
    )


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("ASK { {} UNION {} ▶WITH PROB ?p }", "`{ { A } UNION { B } } WITH PROB ?p`"),
        ("ASK { {} UNION {} ▶WITH PROB ?q }", "`{ A } UNION { { B } WITH PROB ?q }`"),
        ("ASK { ?a :k [ :j ?b ] ▶WITH PROB ?p }", "two ways"),
        ("ASK { [ :j ?b ] ▶WITH PROB ?p }", "two ways"),
        ("ASK { ?a :k [ :j ?b ] . ▶WITH PROB ?p }", "two ways"),
        ("ASK { ?a :k (1) ▶WITH PROB ?p }", "two ways"),
        ("ASK { ?a :k ?b, ?c . ▶WITH PROB ?p }", "two ways"),
        ("ASK { ?a :k ?b; :j ?c . ▶WITH PROB ?p }", "two ways"),
        ("ASK { ?a :k ?b; ▶WITH PROB ?p }", "after a triple or a group"),
        ("ASK { ?a :k ?b FILTER(?a) ▶WITH PROB ?p }", "after a triple or a group"),
        ("ASK { {} . ▶WITH PROB ?p }", "after a triple or a group"),
        ("ASK { ?a :k ?b WITH PROB ▶0.5 }", "a variable"),
        ("ASK { ?a :k ?b WITH PROB ?p . ▶WITH PROB ?q }", "marked already"),
        ("ASK { SERVICE ▶<urn:withprob:p> {} WITH PROB ?q }", "marked already"),
        ("ASK { SERVICE ▶<urn:withprob:a-b> {} }", "variable's name"),
        ("ASK { ?a :k+ ?b ▶WITH PROB ?p }", "triple of its own"),
        ("ASK { ?a :k/(:j|:i?) ?b . ▶WITH PROB ?p }", "triple of its own"),
        ("ASK { ?a !:k ?b ▶WITH PROB ?p }", "triple of its own"),
        ("ASK { GRAPH ?g { { ?a :k ?b ▶WITH PROB ?p } } }", "GRAPH"),
        ("ASK { GRAPH ?g {} ▶WITH PROB ?p }", "GRAPH"),
        ("ASK { GRAPH ?g { SERVICE ▶<urn:withprob:p> {} } }", "GRAPH"),
        ("ASK { SERVICE :other { ?a :k ?b ▶WITH PROB ?p } }", "outside the SERVICE"),
        ("ASK { SERVICE ?other {} ▶WITH PROB ?p }", "outside the SERVICE"),
        ("DESCRIBE ?a { ?a :k ?b ▶WITH PROB ?p }", "Use SELECT or CONSTRUCT"),
        ("CONSTRUCT { ?a :k ?b ▶WITH PROB ?p } {}", "template"),
        ("CONSTRUCT { ?a :k ?b . ▶WITH PROB ?p } {}", "template"),
        ("CONSTRUCT { ?a :k ?b } ▶WITH PROB ?p {}", "template"),
        ("▶INSERT { ?a :k ?b } WHERE { ?a :k ?b WITH PROB ?p }", "update"),
    ],
)
def test_refusals(query, reason):
    with pytest.raises(ParseError) as refusal:
        parse(query.replace("▶", ""), prefixes=PREFIXES)
    assert reason in refusal.value.message
    assert refusal.value.position == query.index("▶")
