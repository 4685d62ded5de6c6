"""pySHACL's opinion of the shapes that a graph's rules are printed as."""

from collections import defaultdict
from functools import cache
from unittest.mock import patch

import pyshacl
import rdflib
from rdflib.namespace import OWL, RDF, RDFS, SH
from rdflib.plugins.serializers.nt import _quoteLiteral
from rdflib.plugins.sparql import evaluate, prepareQuery, processor

from withprob.app.rdf.terms import canonical

RULE = "urn:withprob:rule:"
_prepared = cache(prepareQuery)


def parsed(text, format="turtle"):
    """With each literal as it is spelled."""
    with patch("rdflib.NORMALIZE_LITERALS", False):
        return rdflib.Graph().parse(data=text, format=format)


def named(node):
    """A focus node in one spelling, since the rules go by a literal's value."""
    if not isinstance(node, rdflib.Literal):
        return node.n3()
    return canonical(_quoteLiteral(node))


def with_entailed_classes(data):
    """Add what domains and ranges say, also through subproperties and inverses."""
    graph, size = data + rdflib.Graph(), 0
    while size < (size := len(graph)):
        inverses = [*graph[: OWL.inverseOf :], *((p, p) for p in graph[: RDF.type : OWL.SymmetricProperty])]
        new = [(s, upper, o) for lower, upper in graph[: RDFS.subPropertyOf :] for s, o in graph[:lower:]]
        new += [(o, q, s) for pair in inverses for p, q in (pair, pair[::-1]) for s, o in graph[:p:]]
        for side, axiom in enumerate((RDFS.domain, RDFS.range)):
            new += [(pair[side], RDF.type, kind) for p, kind in graph[:axiom:] for pair in graph[:p:]]
        graph += [triple for triple in new if not isinstance(triple[0], rdflib.Literal)]
    typed = data + rdflib.Graph()
    typed += graph.triples((None, RDF.type, None))
    return typed


def focus_nodes(data, shapes):
    """Those of the results, by the id of the rule whose shape is their source."""

    def query(self, text, bindings=None, *_, **__):
        """pySHACL would have it parsed again for each focus node, which takes nine tenths of the time."""
        return evaluate.evalQuery(self.graph, _prepared(text), bindings)

    with patch.object(processor.SPARQLProcessor, "query", query):
        _, report, text = pyshacl.validate(data, shacl_graph=shapes, inplace=True)
    assert isinstance(report, rdflib.Graph), text
    found = defaultdict(set)
    for result in report.objects(None, SH.result):
        found[report.value(result, SH.sourceShape).removeprefix(RULE)].add(named(report.value(result, SH.focusNode)))
    return found


def only(shapes, rules):
    graph = rdflib.Graph()
    for rule in rules:
        node = rdflib.URIRef(RULE + rule.id)
        assert (node, None, None) in shapes
        shapes.cbd(node, target_graph=graph)
    return graph


def excepted(rule):
    return {named(entity) for exception in rule.exceptions for entity in exception.entities}
