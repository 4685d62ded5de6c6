"""Numbers after a small change. In the town, the people of club n are 20 + 15 n to 31 + 15 n years old."""

import numpy as np
import pytest

from support.graphs import AGE, CLUB, PERSON, facts_of, iri, learned, person, row, terms_of, town, typed, whole
from withprob.models.data.quantities import magnitude
from withprob.models.data.schema import Schema
from withprob.models.data.terms import RDF_TYPE
from withprob.models.persistence import codec
from withprob.models.persistence.versions import Version
from withprob.models.pipeline import change_to, update
from withprob.models.quantities.forest import Forest

NEW, SPOUSE = iri("new"), iri("spouse")
AGELESS = {(person(n), AGE) for n in range(20)}
TOWN = [fact for fact in town() if fact[:2] not in AGELESS]


def stored(model, folder):
    Version(folder).write({"card": model.card}, codec.encode(model))
    return codec.load(Version(folder))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return stored(learned(TOWN, predict=(AGE,)), tmp_path_factory.mktemp("ages") / "1")


def updated(model, triples):
    return update(model, change_to(model, facts_of(triples), Schema()), Schema())


def interval(model, who):
    quantiles = model.quantiles(AGE)
    return [magnitude(quantiles.literals(quantiles.subjects.find([who]), level)[0]) for level in (0.1, 0.5, 0.9)]


def test_the_stored_fit_gives_every_entity_the_distribution_that_it_has(model):
    prediction, kept = model.estimates(AGE), model.learned

    locations, spreads = kept.basis.regressors[AGE].predict(kept.evidence, prediction.subjects.nodes)

    np.testing.assert_allclose(locations, prediction.background.locations)
    np.testing.assert_allclose(spreads, prediction.background.spreads)
    np.testing.assert_array_equal(whole(updated(model, TOWN).estimates(AGE)), whole(prediction))


def test_a_new_entity_gets_its_number_with_no_new_fit(model, monkeypatch):
    monkeypatch.delattr(Forest, "fit")
    like_person_2 = [(NEW, p, o) for s, p, o in TOWN if s == person(2)]

    later = updated(model, [*TOWN, *like_person_2, (iri("bare"), RDF_TYPE, PERSON)])

    low, median, high = interval(later, NEW)
    assert 45 < low < 53 <= median <= 58 < high < 66
    assert np.ptp(interval(later, iri("bare"))) > 1.5 * (high - low)
    assert sum(row(later.estimates(AGE), NEW).values()) > 0.5
    assert later.explain(NEW, AGE, typed(55))
    assert interval(later, person(1)) == pytest.approx(interval(model, person(1)), abs=1)


def test_a_bare_record_gets_a_wide_interval_though_no_entity_lacked_the_number():
    later = updated(learned(town(), predict=(AGE,)), [*town(), (NEW, RDF_TYPE, PERSON)])

    low, _, high = interval(later, NEW)

    assert np.mean([low <= magnitude(age) <= high for _, name, age in town() if name == AGE]) > 0.65


def test_an_erased_value_is_neither_listed_nor_remembered(tmp_path):
    others = [fact for fact in TOWN if fact[:2] != (person(40), AGE)]
    model = learned([*others, (person(40), AGE, typed(99))], predict=(AGE,))

    later = stored(updated(model, [*others, (person(1), AGE, typed(19))]), tmp_path / "2")

    values = terms_of(later.estimates(AGE).objects)
    assert set(values) == {value for _, name, value in others if name == AGE} | {typed(19)}
    assert typed(19) in row(later.estimates(AGE), person(40))
    assert not row(later.estimates(AGE), person(1))
    assert interval(later, person(40))[2] < 36


def test_a_number_follows_that_of_a_neighbour():
    ages = np.random.default_rng(0).integers(20, 80, 100).tolist()
    couples = [(person(n), SPOUSE, iri(n)) for n in range(100)] + [(person(n), RDF_TYPE, PERSON) for n in range(100)]
    couples += [(person(n), AGE, typed(ages[n] + 2)) for n in range(1, 100)]
    couples += [(iri(n), iri("years"), typed(ages[n])) for n in range(1, 100)]
    model = learned(couples, predict=(AGE,))

    for age in 30, 70:
        later = updated(model, [*couples, (iri(0), iri("years"), typed(age))])
        assert interval(later, person(0))[1] == pytest.approx(age + 2, abs=1)


def test_a_quantity_is_fitted_again_once_many_of_its_values_have_changed(model, tmp_path):
    def in_months(people):
        return [(s, p, typed(12 * int(magnitude(o))) if p == AGE and s in people else o) for s, p, o in TOWN]

    of_club = [s for s, p, o in TOWN if (p, o) == (CLUB, iri("club1")) and (s, AGE) not in AGELESS]
    first = stored(updated(model, in_months(of_club[:14])), tmp_path / "2")
    second = updated(first, in_months(of_club))

    assert [each.learned.basis.regressors[AGE].drift for each in (first, second)] == [0.1, 0]
    assert 12 * 35 <= interval(second, person(1))[1] <= 12 * 46
