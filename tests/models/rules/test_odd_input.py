"""No graph, and no rule that a user may confirm, makes checking fail or puts anything but a shape into the shapes."""

import pyoxigraph as ox
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from support.graphs import facts_of, iri, typed
from support.ontologies import PREFIXES, term, terms
from withprob.models.data.property_paths import is_path
from withprob.models.data.rules import Rule
from withprob.models.data.schema import Constraints, Directed, Schema
from withprob.models.data.traits import Trait
from withprob.models.rules import KINDS, TripleIndex, find_rules, sentence
from withprob.models.rules.shacl import text

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeded = settings(
    derandomize=True, database=None, deadline=None, phases=[Phase.explicit, Phase.generate], report_multiple_bugs=False
)

P, Q, R, C, K, TYPE, DATE, DECIMAL = terms(":p :q :r :C :K a xsd:date xsd:decimal")
ESCAPE = '" ] . <urn:out> <urn:out> <urn:out> . } \\u0022 \\ """\n#'
COLUMNS = [
    lambda n: iri(f"e{n}"),
    lambda n: iri(f"e{(n + 1) % 30}"),
    lambda n: iri(f"e{n // 2}"),
    lambda n: f"_:b{n}",
    lambda n: C,
    lambda n: "_:b0",
    lambda n: iri(f".well-known/genid/{n}"),
    lambda n: f"<<( {iri(f'e{n % 2}')} {P} _:b0 )>>",
    lambda n: '""',
    lambda n: text(f"{n:02}{ESCAPE[:9]}\t\0"),
    lambda n: text(ESCAPE),
    lambda n: f'"{n}"@ar--rtl',
    lambda n: typed(n),
    lambda n: typed(0),
    lambda n: typed(-(n**9)),
    lambda n: typed(10 ** (14 * n)),
    lambda n: typed(2**62 + n * 1024),
    lambda n: typed(f"{(-1) ** n * 1.7}e{308 - n % 3}", "double"),
    lambda n: typed(f"{n}e-323", "double"),
    lambda n: typed(f"1e{20 * n - 300}", "double"),
    lambda n: typed(("NaN", "INF", "-INF")[n % 3], "double"),
    lambda n: typed(f"-{n:04}-02-{n:02}", "date"),
    lambda n: typed(f"{10 ** (n // 2):04}", "gYear"),
    lambda n: typed(f"0001-01-01T{n:02}:00:00{('Z', '+14:00', '')[n % 3]}", "dateTime"),
    lambda n: typed("x", "int"),
    lambda n: f'"{n}"^^{iri("unit")}',
    lambda n: typed(n, "odd/type"),
]
"""Each gives the values of 30 subjects, which are enough for rules. The first four also give subjects."""
SCHEMA = Schema(
    aliases={P: Directed(P), Q: Directed(P, True)},
    functional=frozenset([P]),
    superproperties={R: frozenset([Directed(P)])},
    superclasses={C: frozenset([K, "_:restriction"])},
    ranges={R: frozenset([DATE])},
    disjoint=(frozenset([C, K]),),
    constraints=Constraints(acyclic=frozenset([P]), across_hierarchy=frozenset([(R, P)])),
)

columns = st.sampled_from(COLUMNS)
blocks = st.tuples(st.sampled_from(COLUMNS[:1] * 4 + COLUMNS[1:4]), st.sampled_from([P, Q, R, TYPE]), columns, columns)
graphs = st.lists(blocks, max_size=5).map(
    lambda chosen: [(s(n), p, (odd if n == 7 else usual)(n)) for s, p, usual, odd in chosen for n in range(30)]
)


def check(triples, schema=Schema(), confirmed=()):
    members = [t for s, _, o in triples for t in (s, o) if t[0] == "<" and t[1] != "<"]
    found = find_rules(index := TripleIndex(facts_of(triples, members), schema), confirmed)
    assert {rule.key() for rule in confirmed if rule.is_nameable()} <= {each.rule.key() for each in found}
    for each in found:
        assert sentence(each.rule).endswith(".")
        assert 0 <= round(each.strength, 9) <= 1
        assert all(0 <= breach.oddity <= 1 and set(breach.facts) <= set(triples) for breach in each.breaches)
        assert KINDS[each.rule.claim].accepts(each.rule), "it could not be judged"
        if not each.shape:
            assert any(is_path(name) or index.notation(name) for name in each.rule.named())
            continue
        shape = list(
            ox.parse(
                f"PREFIX sh: <{PREFIXES['sh']}> PREFIX xsd: <{PREFIXES['xsd']}> <urn:s> {each.shape} .",
                ox.RdfFormat.TURTLE,
            )
        )
        assert {str(quad.subject) for quad in shape if isinstance(quad.subject, ox.NamedNode)} == {"<urn:s>"}
        for query in (quad.object.value for quad in shape if str(quad.predicate) == term("sh:select")):
            assert "urn:out" not in query
            ox.Store().query(query)


@settings(seeded, max_examples=120)
@given(graphs, st.sampled_from([Schema(), SCHEMA]))
@example([], SCHEMA)
def test_any_graph_has_its_rules_found_worded_and_printed(triples, schema):
    check(triples, schema)


@pytest.mark.parametrize("number", range(len(COLUMNS)))
def test_so_has_a_graph_with_one_sort_of_value(number):
    column = COLUMNS[number]
    check([(iri(f"e{n}"), name, column(n + more)) for n in range(30) for name, more in ((P, 0), (Q, 1), (TYPE, 0))])


FORGED = [ESCAPE, "", "<a> . <urn:out> <urn:out> <b>", "<a\\u003E>", '"a" . <urn:out> <urn:out> "b"', '"\\x"', "_:b"]
names = st.sampled_from([P, Q, R, TYPE, iri("absent"), iri("$this?value#'")] * 9 + FORGED + [f"{P}/^{Q}"] * 3)
iris = st.sampled_from([C, K, iri("e1"), iri("unit"), DATE, DECIMAL, *terms("xsd:int xsd:string xsd:a/b owl:Thing")])
literals = st.sampled_from([column(3) for column in COLUMNS[7:]] + [text(r"^[0-9]+\\\{ $")] * 9 + FORGED)
values = iris | iris | literals
traits = st.builds(Trait, names, st.booleans(), st.none() | values, st.sampled_from(["=", "=", "<=", ">="]))
FIELDS = {
    "flipped": st.booleans(),
    "scope": traits,
    "condition": traits,
    "path": st.lists(st.builds(Directed, names, st.booleans()), min_size=1, max_size=3).map(tuple),
    "terms": st.tuples(values) | st.tuples(iris, values),
    "most": st.sampled_from([0, 1, 2, -1, 2**31 - 1, 10**30]),
    "bounds": st.tuples(st.floats(), st.floats()) | st.sampled_from([(0, 0), (-5, 5), (-1e308, 1e308), (1e-320, 1)]),
}


@st.composite
def rules(draw, kind):
    optional = [name for name in (*kind.takes, *["terms"] * bool(kind.term_sorts)) if draw(st.booleans())]
    return Rule(kind.claim, draw(names), **{name: draw(FIELDS[name]) for name in (*kind.needs, *optional)})


@settings(seeded, max_examples=100)
@given(graphs, st.sampled_from([Schema(), SCHEMA]), st.tuples(*(rules(kind) for kind in [*KINDS.values()] * 2)))
def test_any_rule_that_is_accepted_is_checked_worded_and_printed(triples, schema, handed_in):
    check(triples, schema, [rule for rule in handed_in if KINDS[rule.claim].accepts(rule)])


@pytest.mark.parametrize(
    "rule",
    [
        *(Rule("pattern", P, terms=(text(each),)) for each in ("^(a+)+$", "^[0-9]+[0-9]+$", "^[0-9]+0[0-9]+0$")),
        Rule("pattern", P, terms=(text("^[0-9]+[a-z]{0}[0-9]+$"),)),
        Rule("pattern", P, terms=('"^[0-9]$"@en',)),
        Rule("class", P, terms=('"text"',)),
        Rule("class", P, terms=(C, K)),
        Rule("datatype", P, terms=(term("xsd:int"),)),
        Rule("well_formed", P, terms=(C,)),
        Rule("between", P, terms=(DECIMAL,), bounds=(2, 1)),
        Rule("acyclic", P, scope=Trait(TYPE, value=C)),
        Rule("disjoint", P, path=(Directed(Q), Directed(R))),
        Rule("disjoint_classes", TYPE, terms=(C, C)),
        Rule("spelling", P, terms=('"text"',)),
        Rule("at_most", P, most=1, condition=Trait(Q, False, C, "<=")),
        Rule("at_most", P),
    ],
)
def test_a_rule_that_would_be_slow_or_say_something_else_is_refused(rule):
    assert not KINDS[rule.claim].accepts(rule)
