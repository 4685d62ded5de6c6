"""Small graphs with a known structure, as the `Facts` that models learn from."""

import random
from functools import cache

import numpy as np

from withprob.models.data.dataset import Dataset
from withprob.models.data.facts import Facts
from withprob.models.data.folding import fold
from withprob.models.data.schema import Schema
from withprob.models.data.terms import RDF_TYPE
from withprob.models.options import Options
from withprob.models.persistence.codec import encode
from withprob.models.pipeline import learn, refresh

XSD = "http://www.w3.org/2001/XMLSchema#"


def iri(name):
    return f"<http://example.org/{name}>"


def typed(value, datatype="integer"):
    return f'"{value}"^^<{XSD}{datatype}>'


KNOWS, LIKES, CLUB, AGE, NAME, PERSON = map(iri, ("knows", "likes", "club", "age", "name", "Person"))


def facts_of(triples, members=None, entailed=(), verdicts=()):
    """The population is every `PERSON`, or every IRI that is a subject or object if there is none."""
    triples = list(dict.fromkeys([*triples, *entailed]))
    if members is None:
        members = [s for s, p, o in triples if (p, o) == (RDF_TYPE, PERSON)]
        members = members or [t for s, p, o in triples for t in (s, o)[: 1 if p == RDF_TYPE else 2] if t[0] == "<"]
    terms = list(dict.fromkeys([*(term for triple in triples for term in triple), *members]))
    position = {term: i for i, term in enumerate(terms)}
    inferred = set(entailed)
    return Facts(
        terms,
        np.array([[position[term] for term in triple] for triple in triples], np.int32).reshape(-1, 3),
        np.array([triple in inferred for triple in triples], bool),
        np.array(list(dict.fromkeys(position[member] for member in members)), np.int32),
        verdicts,
    )


def dataset_of(triples, schema=Schema(), members=None, entailed=(), **options):
    return Dataset.of(facts_of(triples, members, entailed), schema, Options(**options))


def folded_dataset(triples, schema=Schema(), **options):
    return Dataset.of(fold(facts_of(triples), schema, options.get("predict", ())), schema, Options(**options))


def learned(triples, schema=Schema(), members=None, **options):
    return learn(facts_of(triples, members), schema, Options(**options))


def refreshed(model, triples, schema=Schema(), members=None, verdicts=()):
    """This takes a tenth of the time that learning does."""
    return refresh(model.learned, facts_of(triples, members, verdicts=verdicts), schema)


def person(number):
    return iri(f"p{number}")


def town(people=160, clubs=4, seed=0, loyalty=0.9):
    """Person n is of club n % clubs. Friends, tastes and age follow the club; the first band of each is its star."""
    draw, triples = random.Random(seed), set()
    for n in range(people):
        club = n % clubs
        triples |= {(person(n), RDF_TYPE, PERSON), (person(n), NAME, f'"Person {n}"')}
        triples |= {(person(n), CLUB, iri(f"club{club}")), (person(n), AGE, typed(20 + 15 * club + draw.randrange(12)))}
        for _ in range(6):
            taste = club if draw.random() < loyalty else draw.randrange(clubs)
            triples.add((person(n), LIKES, iri(f"band{taste}-{min(draw.randrange(14), draw.randrange(14))}")))
        for _ in range(3):
            friend = draw.randrange(club, people, clubs) if draw.random() < loyalty else draw.randrange(people)
            if friend != n:
                triples |= {(person(n), KNOWS, person(friend)), (person(friend), KNOWS, person(n))}
    return sorted(triples)


NEWCOMER = person(999)
_GAPS = {(person(n), CLUB) for n in range(20)} | {(person(n), AGE) for n in range(20, 40)}
GAPS = [*(t for t in town() if t[:2] not in _GAPS), (NEWCOMER, RDF_TYPE, PERSON)]
"""The town, in which twenty people have no club, twenty others no age, and one has nothing but a class."""


@cache
def model_of_gaps(method):
    return learned(GAPS, method=method, rank=8)


def whole(estimates):
    return estimates.block(np.arange(len(estimates.subjects)), np.arange(len(estimates.objects)))


def terms_of(candidates):
    return candidates.take(np.arange(len(candidates)))


def row(estimates, subject):
    """A subject's estimates by object."""
    values = estimates.block(estimates.subjects.find([subject]), np.arange(len(estimates.objects)))[0]
    return {term: float(value) for term, value in zip(terms_of(estimates.objects), values, strict=True) if value}


def likeliest(estimates, subject):
    found = row(estimates, subject)
    return max(found, key=found.get)


def probability(model, subject, property, object):
    """The estimate of a statement under any of its property's names, or 0."""
    estimates = model.estimates(property)
    if model.family(property).flipped:
        subject, object = object, subject
    rows, columns = estimates.subjects.find([subject]), estimates.objects.find([object])
    return float(estimates.pairs(rows, columns)[0]) if min(rows[0], columns[0]) >= 0 else 0.0


def assert_same(one, other):
    """Two models are stored as the same bytes."""
    assert one.card == other.card
    for (document, arrays), theirs in zip(encode(one).values(), encode(other).values(), strict=True):
        assert document == theirs.document
        assert all(array.tobytes() == theirs.arrays[name].tobytes() for name, array in arrays.items())


def card_of(model, property):
    return next(card for card in model.card["properties"] if card["property"] == property)


def triples_of(graph, relations=None):
    return {
        (s, name, o)
        for name, pairs in (graph.relations if relations is None else relations).items()
        for s, o in zip(graph.nodes.take(pairs.subjects), graph.nodes.take(pairs.objects), strict=True)
    }
