"""Gaps that only words, long paths or ordered numbers can fill, from the facts to the reasons."""

import random

import numpy as np
import pytest

from support.graphs import NAME, iri, learned, likeliest, person, probability, row, typed
from withprob.models.data.quantities import magnitude
from withprob.models.data.terms import RDF_TYPE


@pytest.mark.parametrize(
    "letters", ["abdegiklmnoprstu", "".join(map(chr, range(0x4E00, 0x4F00)))], ids=["Latin", "Han"]
)
def test_an_entity_with_nothing_but_a_name_is_placed_by_it(letters):
    draw, kind_of, gap = random.Random(0), iri("kindOf"), " " * letters.isascii()
    words = ["".join(draw.choices(letters, k=6 if gap else 2)) for _ in range(230)]
    triples = [(iri(f"dish{n}"), NAME, f'"{words[n]}"') for n in range(30)]
    triples += [(iri(f"dish{n}"), NAME, f'"{words[n]}{gap}{words[n % 30]}"') for n in range(30, 230)]
    triples += [(iri(f"dish{n}"), kind_of, iri(f"dish{n % 30}")) for n in range(30, 220)]
    model = learned(triples + [(iri(f"dish{n}"), RDF_TYPE, iri("Dish")) for n in range(230)], predict=(kind_of,))
    for n in range(220, 230):
        statement = iri(f"dish{n}"), kind_of, iri(f"dish{n % 30}")
        assert probability(model, *statement) > 0.5
        assert any(words[n % 30] in reason.remark for reason in model.explain(*statement))


def test_a_path_of_four_steps_leads_to_the_value():
    sailor, ship, home, flag, serves = map(iri, ("sailor", "ship", "homePort", "flag", "serves"))
    draw = random.Random(0)
    flags = [iri(f"state{draw.randrange(20)}") for _ in range(150)]

    def route(n):
        voyage, vessel, port = iri(f"voyage{n}"), iri(f"ship{n}"), iri(f"port{n}")
        return [(voyage, sailor, person(n)), (voyage, ship, vessel), (vessel, home, port), (port, flag, flags[n])]

    triples = [fact for n in range(150) for fact in route(n)] + [(person(n), serves, flags[n]) for n in range(5, 150)]
    model = learned(triples, predict=(serves,))
    for n in range(5):
        assert probability(model, person(n), serves, flags[n]) > 0.6
        cited = model.explain(person(n), serves, flags[n])[0].facts
        assert [fact[1:] for fact in cited] == [fact[1:] for fact in route(n)]


BORN, DEBUT, COACH = map(iri, ("born", "debut", "coach"))


@pytest.fixture(scope="module")
def athletes():
    """Athlete n is born in 1600 + n, starts at about 18, and has a coach who is 24 to 28 years older."""
    draw = random.Random(0)
    triples = [(person(n), BORN, typed(1600 + n, "gYear")) for n in range(300)]
    debuts = {n: 1618 + n + round(draw.gauss(0, 3)) for n in range(300)}
    triples += [(person(n), DEBUT, typed(year, "gYear")) for n, year in debuts.items() if n % 5]
    triples += [(person(n), COACH, person(n - draw.randrange(24, 29))) for n in range(30, 300) if n % 25]
    return learned(triples, predict=(DEBUT, COACH)), debuts


def test_a_coach_is_looked_for_among_those_a_generation_older(athletes):
    model, _ = athletes
    for n in range(50, 300, 25):
        found = row(model.estimates(COACH), person(n))
        assert sum(found.get(person(n - gap), 0) for gap in range(20, 33)) > 0.6 * sum(found.values())
        reasons = model.explain(person(n), COACH, likeliest(model.estimates(COACH), person(n)))
        assert (person(n), BORN, typed(1600 + n, "gYear")) in {fact for reason in reasons for fact in reason.facts}


def test_a_year_follows_the_other_years_and_a_range_of_it_is_calibrated(athletes):
    (model, debuts), errors, inside = athletes, [], []
    for n in range(10, 290, 5):
        found = sorted((magnitude(year), rate) for year, rate in row(model.estimates(DEBUT), person(n)).items())
        years, rates = np.array(found).T
        low, median, high = years[(rates.cumsum() / rates.sum()).searchsorted([0.1, 0.5, 0.9])]
        errors.append(abs(median - (1618 + n)))
        inside.append(low <= debuts[n] <= high)
    assert np.mean(errors) < 2
    assert 0.68 < np.mean(inside) < 0.95


def test_a_newcomer_whose_words_name_no_value_in_the_graph_is_given_none():
    draw, plays_in = random.Random(0), iri("playsIn")
    words = ["".join(draw.choices("abdegiklmnoprstu", k=6)) for _ in range(260)]
    triples = [(iri(f"band{n}"), NAME, f'"{words[n]}"') for n in range(20)]
    triples += [(person(n), plays_in, iri(f"band{n % 20}")) for n in range(200)]
    # The last six play in bands that the graph does not have.
    triples += [(person(n), NAME, f'"{words[50 + n]} of {words[n % 20 if n < 200 else n - 180]}"') for n in range(206)]
    model = learned(triples + [(person(n), RDF_TYPE, iri("Musician")) for n in range(206)], predict=(plays_in,))
    assert max(sum(row(model.estimates(plays_in), person(n)).values()) for n in range(200, 206)) < 0.2


def test_two_newcomers_are_joined_by_a_name_among_many_that_nothing_joins():
    draw, port = random.Random(0), iri("port")
    words = ["".join(draw.choices("abdegiklmnoprstu", k=6)) for _ in range(200)]
    triples = [
        (iri(f"town{n}"), p, o) for n in range(200) for p, o in ((NAME, f'"{words[n]}"'), (RDF_TYPE, iri("Town")))
    ]
    triples += [(iri(f"ship{n}"), NAME, f'"Pride of {words[n]}"') for n in range(140)]
    triples += [(iri(f"ship{n}"), RDF_TYPE, iri("Ship")) for n in range(140)]
    model = learned(triples + [(iri(f"ship{n}"), port, iri(f"town{n}")) for n in range(2, 140)], predict=(port,))
    assert min(probability(model, iri(f"ship{n}"), port, iri(f"town{n}")) for n in range(2)) > 0.6
