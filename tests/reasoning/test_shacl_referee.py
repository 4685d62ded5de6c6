"""The focus nodes that break a shape are those that pySHACL reports as a violation.

The kinds of case follow the W3C's SHACL test suite, for the parts that are read. Nodes named `:ok…` conform, nodes
named `:bad…` do not, and no other node is a focus node.
"""

import re

import pyshacl
import pytest
import rdflib
from rdflib.namespace import SH

from support.ontologies import PREFIXES
from withprob.app import connect

PROLOGUE = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in PREFIXES.items())
FOCUS = re.compile(r"(?<=[:/])(?:ok|bad)\d*\b")


def on_p(constraint, path=":p"):
    return f":S sh:targetClass :C ; sh:property [ sh:path {path} ; {constraint} ] ."


def having(ok, bad=()):
    """An instance of `:C` for each of these lists of values."""
    groups = {"ok": ok, "bad": bad}
    return " ".join(f":{name}{at} a :C ; :p {each} ." for name in groups for at, each in enumerate(groups[name]))


ONE = "sh:property [ sh:path :p ; sh:maxCount 1 ]"
ONE_ADVISED = "sh:property [ sh:path :p ; sh:maxCount 1 ; sh:severity sh:Warning ]"
BROKEN, ALLOWED = having([":x"], [":x, :y"]), having([":x", ":x, :y"])
INVERSE = "[ sh:inversePath :p ]"

CASES = {
    "maxCount": (on_p("sh:maxCount 2"), having([":x", ":x, 1"], [':x, :y, "z"']) + " :other :p :x, :y, :z ."),
    "maxCount of none": (on_p("sh:maxCount 0"), ":ok a :C ; :q :x . :bad a :C ; :p :x ."),
    "maxCount of literals": (on_p("sh:maxCount 1"), having(['"a"'], ['"a", "a"@en', "1, 2"])),
    "maxCount with a blank node": (on_p("sh:maxCount 1"), having(["[]"], [":x, []"])),
    "class": (
        on_p("sh:class :K"),
        having([":k"], [":other", ":untyped", '"k"', ":k, :other"]) + " :k a :K . :other a :L .",
    ),
    "class with subclasses": (
        on_p("sh:class :K"),
        having([":low"], [":high"])
        + " :low a :I . :high a :L ."
        + " :I rdfs:subClassOf :J . :J rdfs:subClassOf :K . :K rdfs:subClassOf :L .",
    ),
    "two classes": (on_p("sh:class :K, :L"), having([":both"], [":k"]) + " :both a :K, :L . :k a :K ."),
    "class of a code list": (
        on_p("sh:class :K") + " :open a :K . :shut a :J . :J rdfs:subClassOf :K . :red a :L .",
        having([":open", ":shut"], [":red"]),
    ),
    "class of classes": (on_p("sh:class owl:Class"), having([":K"], [":k"]) + " :K a owl:Class . :k a :K ."),
    "datatype": (on_p("sh:datatype xsd:integer"), having(["1", "-2"], ["1.5", '"1"', ":x"])),
    "datatype string": (on_p("sh:datatype xsd:string"), having(['"a"', '"b"^^xsd:string'], ['"a"@en', "1"])),
    "datatype langString": (on_p("sh:datatype rdf:langString"), having(['"a"@en', '"a"@de-AT'], ['"a"', ":x"])),
    "datatype of one's own": (on_p("sh:datatype :metre"), having(['"1"^^:metre'], ['"1"^^:foot', "1"])),
    "ill-formed number": (on_p("sh:datatype xsd:integer"), having(["1"], ['"one"^^xsd:integer'])),
    "ill-formed byte": (on_p("sh:datatype xsd:byte"), having(['"1"^^xsd:byte'], ['"c"^^xsd:byte'])),
    "ill-formed date": (on_p("sh:datatype xsd:date"), having(['"2008-02-29"^^xsd:date'], ['"2007-02-29"^^xsd:date'])),
    "in": (on_p('sh:in (:x "a" 1)'), having([":x", '"a"', "1"], [":y", '"a"@en', '"1"', ":x, 2"])),
    "in nothing": (on_p("sh:in ()"), ":ok a :C ; :q :x . :bad a :C ; :p :x ."),
    "inverse maxCount": (on_p("sh:maxCount 1", INVERSE), ":ok a :C . :bad a :C . :x :p :ok, :bad . :y :p :bad ."),
    "inverse class": (on_p("sh:class :K", INVERSE), ":ok a :C . :bad a :C . :k a :K ; :p :ok . :y :p :bad ."),
    "target with subclasses": (
        on_p("sh:maxCount 1"),
        ":B rdfs:subClassOf :C . :C rdfs:subClassOf :D . :bad a :B ; :p :x, :y . :ok a :D ; :p :x, :y .",
    ),
    "two targets": (f":S sh:targetClass :C, :D ; {ONE} .", BROKEN + " :bad9 a :D ; :p :x, :y ."),
    "implicit target": (f":C a rdfs:Class, sh:NodeShape ; {ONE} .", BROKEN),
    "no target": (f":C a sh:NodeShape ; {ONE} .", ALLOWED),
    "target of a property shape": (":S sh:targetClass :C ; sh:path :p ; sh:maxCount 1 .", BROKEN),
    "subjects": (":S sh:targetSubjectsOf :p ; sh:class :K .", ":ok a :K ; :p :x . :bad :p :x ."),
    "subjects' values": (f":S sh:targetSubjectsOf :p ; {ONE} .", ":ok :p :x . :bad :p :x, :y ."),
    "objects": (":S sh:targetObjectsOf :p ; sh:in (:ok) .", ":x :p :ok, :bad ."),
    "objects' subjects": (
        f":S sh:targetObjectsOf :p ; sh:property [ sh:path {INVERSE} ; sh:maxCount 1 ] .",
        ":x :p :ok, :bad . :y :p :bad .",
    ),
    "node": (f":S sh:targetClass :C ; sh:node [ sh:node [ {ONE} ] ] .", BROKEN),
    "node of the values": (
        on_p("sh:node [ sh:in (:x :y) ; sh:node [ sh:class :K ] ]"),
        having([":x"], [":y", ":z"]) + " :x a :K . :z a :K .",
    ),
    "nested property": (on_p(ONE, ":q"), ALLOWED),
    "nested property under a node": (on_p(f"sh:node [ {ONE} ]", ":q"), ALLOWED),
    "deactivated property": (on_p("sh:maxCount 1 ; sh:deactivated true"), ALLOWED),
    "deactivated target": (f":S sh:targetClass :C ; sh:deactivated true ; {ONE} .", ALLOWED),
    "deactivated node": (f":S sh:targetClass :C ; sh:node [ sh:deactivated true ; {ONE} ] .", ALLOWED),
    "not deactivated": (on_p("sh:maxCount 1 ; sh:deactivated false"), BROKEN),
    "violation": (on_p("sh:maxCount 1 ; sh:severity sh:Violation"), BROKEN),
    "warning": (f":S sh:targetClass :C ; {ONE_ADVISED} .", ALLOWED),
    "info": (on_p("sh:maxCount 1 ; sh:severity sh:Info"), ALLOWED),
    "severity of one's own": (on_p("sh:maxCount 1 ; sh:severity :Hint"), ALLOWED),
    "property of a warning": (f":S sh:targetClass :C ; sh:severity sh:Warning ; {ONE} .", BROKEN),
    "node of a warning": (f":S sh:targetClass :C ; sh:severity sh:Warning ; sh:node [ {ONE} ] .", ALLOWED),
    "warning under a node": (f":S sh:targetClass :C ; sh:node [ sh:severity sh:Info ; {ONE_ADVISED} ] .", BROKEN),
    "warning between nodes": (
        f":S sh:targetClass :C ; sh:node [ sh:severity sh:Warning ; sh:node [ {ONE} ] ] .",
        BROKEN,
    ),
    "values' node of a warning": (on_p("sh:severity sh:Warning ; sh:node [ sh:in (:x) ]"), ALLOWED),
    "warning on the values": (on_p("sh:node [ sh:severity sh:Warning ; sh:in (:x) ]"), BROKEN),
}


def found_by_withprob(data, shapes, models):
    with connect(data, ontology=[shapes], models=models) as connection:
        declared = [rule for rule in connection.rules(limit=100, examples=None).rows if rule.origin == "declared"]
    exceptions = [each for rule in declared for each in rule.exceptions]
    if "sh:path" in shapes.read_text():
        return {entity for each in exceptions for entity in each.entities}
    # A shape about its targets themselves is read as a rule about the values at the other end of their property.
    return {end for each in exceptions for fact in each.facts for end in fact[::2] if end not in each.entities}


def found_by_pyshacl(data, shapes):
    """The shapes' file is part of the data, as a code list in it must be."""
    _, report, _ = pyshacl.validate(rdflib.Graph().parse(data).parse(shapes), shacl_graph=rdflib.Graph().parse(shapes))
    results = set(report.objects(None, SH.result)) & set(report.subjects(SH.resultSeverity, SH.Violation))
    return {report.value(result, SH.focusNode) for result in results}


def focus_nodes(terms):
    return set(FOCUS.findall(" ".join(terms)))


@pytest.mark.parametrize(("shapes", "data"), CASES.values(), ids=CASES)
def test_the_violations_are_those_of_pyshacl(shapes, data, tmp_path):
    files = tmp_path / "data.ttl", tmp_path / "shapes.ttl"
    for file, text in zip(files, (data, shapes), strict=True):
        file.write_text(PROLOGUE + text)
    expected = {name for name in focus_nodes([data]) if name.startswith("bad")}
    assert focus_nodes(found_by_pyshacl(*files)) == expected
    assert focus_nodes(found_by_withprob(*files, tmp_path / "models")) == expected
