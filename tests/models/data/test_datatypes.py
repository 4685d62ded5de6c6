"""Which literals have a datatype."""

import pytest

from support.ontologies import term
from withprob.app.rdf.terms import canonical_datatype
from withprob.models.data.datatypes import has_datatype


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("boolean", "true 0", "yes TRUE"),
        ("integer", "7 -007", "7.0 seven \u0667"),
        ("decimal", "7 -.5 7.", "1e3 ."),
        ("double", "1E-3 -INF NaN", "inf 1e"),
        ("gYear", "1995 -0044Z", "95 1995-01"),
        ("gYearMonth", "1995-12", "1995-13"),
        ("date", "2000-02-29 -0044-03-15 2007-01-31+01:00", "1900-02-29 2007-04-31 2007-01-00 2007-1-1"),
        ("time", "23:59:59.5Z 24:00:00", "24:00:01 12:00"),
        ("dateTime", "2007-01-31T12:00:00", "2007-02-30T12:00:00 2007-01-31"),
    ],
)
def test_an_ill_formed_literal_lacks_its_datatype(name, right, wrong):
    datatype = term(f"xsd:{name}")
    found = [text for text in f"{right} {wrong}".split() if has_datatype(f'"{text}"^^{datatype}', datatype)]
    assert found == right.split()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("xsd:string", '"a"'),
        ("rdf:langString", '"a"@en-gb'),
        ("rdf:dirLangString", '"a"@ar--rtl'),
        ("xsd:byte", term("7")),
        ("rdf:HTML", f'"a"^^{term("rdf:HTML")}'),
        (":metre", f'"a"^^{term(":metre")}'),
    ],
)
def test_a_shape_may_name_any_datatype(name, value):
    values = {value, '"a"', '"a"@en-gb', '"a"@ar--rtl', term("7"), term(":a")}
    assert [each for each in values if has_datatype(each, canonical_datatype(term(name)))] == [value]
