"""For each rule's shape, pySHACL reports the entities of the rule's exceptions as focus nodes, and no others.

Nodes named `:bad…` are planted exceptions. Each case says which claims they break, so that none agrees for lack of any.
"""

import random
import re

import pytest

from support.ontologies import PREFIXES, term
from support.shacl import excepted, focus_nodes, only, parsed, with_entailed_classes
from withprob.app import connect
from withprob.models.data.rules import Rule
from withprob.models.data.schema import Directed
from withprob.models.data.traits import Trait
from withprob.models.rules import KINDS

PROLOGUE = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in PREFIXES.items())
SKOLEM = "<http://example.org/.well-known/genid/1>"
P, Q, R, C, TYPE = map(term, (":p", ":q", ":r", ":C", "a"))
DATE, DECIMAL = term("xsd:date"), term("xsd:decimal")
ODD_TEXT = r'"a \"b\" \\ \\u0022 } {?value} $this \n VALUES ?x #"'


def each(statement, count=40):
    """`statement` takes a number, and a source of random ones."""
    draw = random.Random(0)
    return " ".join(f"{statement(n, draw)} ." for n in range(count))


def on_p(constraint):
    return f"[] sh:targetClass :C ; sh:property [ sh:path :p ; {constraint} ] ."


def date(text):
    parts = re.findall(r"(?<=\d)-\d\d(?!:)", text)
    kind = "dateTime" if "T" in text else ("gYear", "gYearMonth", "date")[len(parts)]
    return f'"{text}"^^xsd:{kind}'


def spans(ok, bad):
    groups = {"ok": ok, "bad": bad}
    return " ".join(
        f":{name}{n} :p {first} ; :q {second} ."
        for name, pairs in groups.items()
        for n, pair in enumerate(pairs)
        for first, second in [(date(text) if isinstance(text, str) else text for text in pair)]
    )


def case(data, broken, *confirmed, ontology="", missed=()):
    """`missed` are the focus nodes that pySHACL overlooks, against the specifications."""
    return data, set(broken.split()), confirmed, ontology, set(map(term, missed))


def required(scope=Trait(TYPE, value=C), condition=None):
    return Rule("has_value", Q, scope=scope, condition=condition)


CASES = {
    "subclasses, inverses and subproperties": case(
        ":B rdfs:subClassOf :C . :J rdfs:subClassOf :K . :q owl:inverseOf :p . :r rdfs:subPropertyOf :p ."
        + each(lambda n, _: f":e{n} a :{'BC'[n % 2]} . :v{n} a :{'JK'[n % 3 > 0]}", 60)
        + each(lambda n, _: (f":e{n} :p :v{n}", f":v{n} :q :e{n}", f":e{n} :p :v{n}", f":e{n} :r :v{n}")[n % 4], 60)
        + ":bad0 a :B . :bad1 a :C ; :r :v1 . :v2 :q :bad1 . :bad2 a :C ; :r :stray .",
        "has_value at_most class",
    ),
    "links between different things": case(
        ":bad0 :p :x ; owl:sameAs :a ; owl:differentFrom :b . :b owl:sameAs :a ."
        ":ok0 :p :y ; owl:sameAs :c ; owl:differentFrom :a .",
        "different",
    ),
    "symmetric": case(
        ":p a owl:SymmetricProperty ." + each(lambda n, _: f":a{n} :p :b{n}") + ":bad0 :p :x . :y :p :bad0 .",
        "at_most",
    ),
    "unknown values": case(
        each(lambda n, _: f':e{n} a :C ; :p :v{n} ; :q "{1950 + n}-01-02"^^xsd:date . :v{n} a :K')
        + f":ok0 a :C ; :p [] ; :q [] . :ok1 a :C ; :p {SKOLEM} ; :q {SKOLEM} ."
        + ':bad0 a :C ; :p "v" ; :q :v0 . :bad1 a :C ; :p :v0, [] .',
        "class datatype at_most has_value",
    ),
    "blank subjects": case(
        each(lambda n, _: f":e{n} a :C ; :p {n} ; :q :v{n}")
        + ':bad0 a :C ; :p "x", 9999 . [] a :C ; :p "y", 8888 ; :q :v1 . [] a :C ; :r :e0 .'
        + ':e1 :r [ :r [ a :C ; :p "z", 7777 ] ] .',
        "has_value at_most datatype between",
    ),
    "blank subjects of literals": case(
        each(lambda n, _: f':e{n} a :C ; :p "k{n}"') + ':e0 :r [ :p "k1" ] . [] :p "k2" . :stray :p "k3" .',
        "at_most class",
    ),
    "keys and patterns": case(
        each(lambda n, _: rf':e{n} :p "A{{{n:02}}}\\\"."', 60)
        + rf':twin :p "A{{07}}\\\"." . :bad1 :p {ODD_TEXT} . :bad2 :p {ODD_TEXT} . :ok :p "x"@en .',
        "at_most pattern",
    ),
    "a line break after a code": case(
        each(lambda n, _: f':e{n} :p "A{n:02}"') + r':bad0 :p "a01" . :bad1 :p "A99\n" .',
        "pattern",
        missed=[":bad1"],  # In XPath, `$` is the very end. pySHACL reads it as Python does.
    ),
    "literals where a scope has entities": case(
        each(lambda n, _: f":e{n} :p :v{n} . :v{n} :q :w{n} ; :r :w{n}") + ':e0 :p "text", :bad0 . :e1 :r "text" .',
        "has_value",
        required(Trait(P, True)),
        Rule("path", P, True, path=(Directed(R, True),)),
    ),
    "derived integers": case(
        each(lambda n, _: f':e{n} :p "{n}"^^xsd:{("int", "nonNegativeInteger", "unsignedByte", "decimal")[n % 4]}')
        + ':bad0 :p "-1"^^xsd:nonNegativeInteger . :bad1 :p "300"^^xsd:unsignedByte . :bad2 :p "7" .'
        + ':bad3 :p "x"^^xsd:int . :bad4 :p "x"^^xsd:integer . :bad5 :p "90000"^^xsd:long .',
        "well_formed datatype between",
    ),
    "numbers at the ends of the line": case(
        each(lambda n, _: f":e{n} :p {10_000_000 + n}.5e0 ; :q {10_000_003 + n + n % 3}.0")
        + ':ok0 :p "INF"^^xsd:double ; :q 10000010 . :ok1 :p "NaN"^^xsd:double ; :q "-INF"^^xsd:float .'
        + ":bad0 :p 10000200 ; :q 10000020 .",
        "between order distance",
    ),
    "units": case(
        each(lambda n, _: f':e{n} :p "{150 + n}.5"^^:cm')
        + ':bad0 :p "18000"^^:cm . :bad1 :p "1.8"^^:m . :ok0 :p "tall"^^:cm . :ok1 :p "INF"^^:cm .',
        "between datatype",
    ),
    "ill-formed dates": case(
        each(lambda n, _: f':e{n} :p "{1950 + n}-02-28"^^xsd:date ; :q "{1951 + n + n % 2}-01-01"^^xsd:date')
        + ':bad0 :p "1970-02-30"^^xsd:date . :bad1 :p "03/05/1970"^^xsd:date . :bad2 :p "70-01-01"^^xsd:date .'
        + ':bad3 :p "1970-31-12"^^xsd:date ; :q "1971-01-01"^^xsd:date . :bad4 :p "1070-01-01"^^xsd:date .',
        "well_formed between",
    ),
    "dates of mixed precision": case(
        spans(
            [
                ("1990-05-03", "1990"),
                ("1990-05", "1990-05-01Z"),
                ("1990-05:00", "1990-01"),
                ("1990-05-03T23:00:00", "1990-05-03+02:00"),
                ("1990-05-03T12:00:00+05:00", "1990-05-03T08:00:00Z"),
                ("1991-01-01T00:30:00+02:00", "1990-12-31T23:00:00Z"),
                ("1990-05-03T12:00:00", "1990-05-03T11:00:00Z"),
                ("-0044", "0014-08-19"),
                (990, "0990-05-03"),
                ("1990-05-03", 1990.5),
            ],
            [
                ("1990-05-03", "1990-04"),
                ("1991", "1990-12-31T23:00:00Z"),
                ("1990-05-03T08:00:00Z", "1990-05-03T12:00:00+05:00"),
                ("1990-12-31T23:00:00Z", "1991-01-01T00:30:00+02:00"),
                ("1990-05-03T12:00:00", "1990-05-03T11:00:00"),
                ("-0044", "-0045"),
                (1991, "1990-05"),
            ],
        )
        + ':bad9 :p 1.991e3 ; :q "1990"^^xsd:gYear .',
        "order distance",
        Rule("order", P, path=(Directed(Q),), terms=(DATE,)),
        Rule("distance", P, path=(Directed(Q),), terms=(DATE,), bounds=(0, 50)),
    ),
    "across a link": case(
        ":child owl:inverseOf :parent ."
        + each(lambda n, draw: f":a{n} :born {1700 + 7 * n} . :b{n} :born {1720 + 7 * n + draw.randrange(15)}")
        + each(lambda n, _: f":a{n} :child :b{n}" if n % 3 else f":b{n} :parent :a{n}")
        + ":bad0 :born 1900 ; :child :b0 . :bad1 :born 1710 . :b39 :parent :bad1 .",
        "order distance",
    ),
    "paths": case(
        each(lambda n, _: f":u{n} :kind :k{n} ; :dimension :d{n} . :k{n} :of :d{n}", 50)
        + ":bad0 :kind :k0 ; :dimension :d1 . :ok0 :kind :k1 . :ok1 :kind [ :of :d2 ] ; :dimension :d2 ."
        + ":bad1 :kind [ :of :d3 ] ; :dimension :d4 . :ok2 :kind :k ; :dimension :d5 . :k :of [] .",
        "path",
    ),
    "cycles": case(
        ":q rdfs:subPropertyOf :p ."
        + each(lambda n, _: f":e{n + 1} :p :e{n // 2}", 170)
        + ":bad0 :p :bad1 . :bad1 :q :bad0, :e0 . :bad2 :p :bad2 . :bad3 :p [ :p :bad3 ] . :ok :p :bad0 .",
        "acyclic",
    ),
    "loops": case(each(lambda n, _: f":e{n} :p :e{(n + 1) % 40}") + ":bad0 :p :bad0 .", "irreflexive"),
    "SKOS": case(
        ":a skos:broader :b . :c skos:narrower :b . :a skos:related :c . :d skos:broadMatch :e . :e skos:broader :d ."
        + ":f skos:broader [ skos:broader :g ] ; skos:relatedMatch :g . :h skos:exactMatch :i ; skos:broadMatch :i ."
        + f":a skos:prefLabel {ODD_TEXT} ; skos:altLabel {ODD_TEXT} . :b skos:prefLabel 'b'@en ; skos:altLabel 'b' ."
        + ":a a skos:Concept, skos:OrderedCollection . :b a skos:Concept .",
        "across_hierarchy acyclic disjoint disjoint_classes",
    ),
    "OWL": case(
        ":p a owl:AsymmetricProperty, owl:IrreflexiveProperty ; rdfs:domain :C ; rdfs:range :K ."
        + ":q owl:inverseOf :p . :C owl:disjointWith :K . :r a owl:FunctionalProperty, owl:InverseFunctionalProperty ."
        + ":a :p :b ; :q :b . :c :p :c . :d a :K ; :p :e . :f :r 1, 2 . :g :r 2 . [] a :C, :K ; :r :f ."
        + ":C rdfs:subClassOf [ owl:onProperty :p ; owl:maxQualifiedCardinality 1 ; owl:onClass :J ] ."
        + ":h :p :j1, :j2 . :i :p :j1, :k . :j1 a :J . :j2 a :J ."
        + "[] owl:sourceIndividual :h ; owl:assertionProperty :p ; owl:targetIndividual :j1 ."
        + f"[] owl:sourceIndividual :a ; owl:assertionProperty :s ; owl:targetValue {ODD_TEXT} . :a :s {ODD_TEXT}, 1 .",
        "disjoint irreflexive disjoint_classes at_most denied",
    ),
    "SHACL": case(
        f":q rdfs:domain :C . :ok0 a :C ; :p :open . :ok1 a :C ; :p {ODD_TEXT} . :ok2 a :C ; :p [], {SKOLEM} ."
        + ':bad0 :q 1 ; :p :opem . :bad1 a :C ; :p "a" . :bad2 :q 2 .',
        "one_of class has_value",
        ontology=on_p(f"sh:in (:open {ODD_TEXT}) ; sh:class :K ; sh:minCount 1") + ":open a :K .",
    ),
    "retired terms": case(
        ":old a :C ; owl:deprecated true ; :p :older ; :q 1 . :older owl:deprecated true . :K a owl:DeprecatedClass ."
        + ":q a owl:DeprecatedProperty ; owl:equivalentProperty :r . :ok :r 1 ; rdfs:seeAlso :old . [] :p :old ."
        + ":bad0 :p :old . :bad1 a :K . :bad2 :q 2 . :bad3 a :C ."
        + each(lambda n, _: f":e{n} a :C ; :s :v{n}"),
        "retired has_value",
    ),
    "spelling": case(
        each(lambda n, _: f':e{n} a :Person ; :author :v{n} ; :state "open \\"{{x}}\\""')
        + ':bad0 a :Persno . :bad1 :auhtor :v0 . :bad2 :state "opne \\"{x}\\"" . :bad3 rdfs:lable "x" .'
        + ":bad4 a skos:Concpet .",
        "spelling",
    ),
    "conditions": case(
        f':B rdfs:subClassOf :K . :a a :C, :B ; :p 1, {ODD_TEXT} . :b a :C ; :p 2.5, :a . :c a :C ; :p "3"^^xsd:int .'
        + ':d a :C ; :p 9 ; :q 1, 2 . :e :p 1 ; :r :b . :f a :C ; :p "INF"^^xsd:double, "NaN"^^xsd:double, "1" .',
        "has_value at_most",
        required(condition=Trait(TYPE, value=term(":K"))),
        required(condition=Trait(P, value=ODD_TEXT)),
        required(condition=Trait(P, True)),
        required(condition=Trait(f"^{R}/{P}")),
        required(condition=Trait(P, False, term("3"), ">=")),
        required(condition=Trait(P, False, f'"2.5"^^{DECIMAL}', "<=")),
        required(Trait(P, value=term(":a"))),
        required(Trait(P, True, term(":b"))),
        required(Trait(f"{R}/{P}", True)),
        Rule("at_most", P, condition=Trait(TYPE, value=C), most=1),
    ),
    "numbers in text": case(
        each(lambda n, draw: f':e{n} :p "1.{100 + 9 * n},5" ; :q "1,{105 + 9 * n + draw.randrange(20)}.25"@en', 40)
        + ' :bad :p "1.950,5" ; :q "1,510" . :bad2 :p "9.999.999" . :bad3 :q -4 . :e40 :p "ca. 1.990" ; :q "1,600" .',
        "order between",
    ),
    "conditions on dates": case(
        " ".join(
            f":e{n} a :C ; :p {date(text)} ."
            for n, text in enumerate(
                [
                    "1989",
                    "1990",
                    "1990-05",
                    "1990-05-03Z",
                    "1990-05-03T10:00:00+02:00",
                    "1990-06",
                    "1991-05:00",
                    "-0044",
                ]
            )
        ),
        "has_value",
        *(
            required(condition=Trait(P, False, f'"{text}"^^{term(kind)}', comparison))
            for text, kind in [("1990", "xsd:gYear"), ("1990-05-03", "xsd:date")]
            for comparison in ("<=", ">=")
        ),
    ),
}


@pytest.mark.filterwarnings("ignore:Parsing weird", "ignore:Serializing weird")
@pytest.mark.parametrize(("data", "broken", "confirmed", "ontology", "missed"), CASES.values(), ids=CASES)
def test_the_exceptions_are_the_focus_nodes(data, broken, confirmed, ontology, missed, tmp_path):
    files = tmp_path / "data.ttl", tmp_path / "ontology.ttl"
    for file, text in zip(files, (data, ontology), strict=True):
        file.write_text(PROLOGUE + text.replace(" .:", " . :"))
    with connect(files[0], ontology=files[1:] if ontology else (), models=tmp_path / "models") as graph:
        if confirmed:
            graph._engine.curator.decide([{"rule": rule.to_json(), "verdict": True} for rule in confirmed])
        rules, shapes = graph.rules(examples=None, limit=1000).rows, parsed(graph.shapes())
    assert {rule.id() for rule in confirmed} <= {rule.id for rule in rules}

    # SHACL looks for classes in the data alone. A declared rule also goes by those that SKOS or a domain entails.
    stated = parsed(files[0].read_text() + ontology)
    entailed = with_entailed_classes(
        stated + parsed(PROLOGUE + "skos:OrderedCollection rdfs:subClassOf skos:Collection .")
    )
    found = focus_nodes(stated, only(shapes, [rule for rule in rules if rule.origin != "declared"]))
    found |= focus_nodes(entailed, only(shapes, [rule for rule in rules if rule.origin == "declared"]))
    ours = {(rule.id, rule.text, node) for rule in rules for node in excepted(rule)}
    theirs = {(rule.id, rule.text, node) for rule in rules for node in found[rule.id]}
    assert not theirs - ours
    assert {node for *_, node in ours - theirs} == missed

    assert broken <= {rule.rule["claim"] for rule in rules if found[rule.id]}
    planted = {node.n3() for node in stated.all_nodes() if "/bad" in node}
    assert planted <= {node for *_, node in ours}


def test_every_kind_is_refereed():
    assert set().union(*(broken for _, broken, *_ in CASES.values())) == set(KINDS)
