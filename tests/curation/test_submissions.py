"""The audit of assumed triples, with the ordinary audit of the graph that has them as its referee."""

import csv
import io
import json
import random
import shutil
import sys

import pytest
import rdflib

from support.clubs import PREFIXES
from support.faulty import faulty_store
from withprob.app import connect
from withprob.app.cli import main
from withprob.app.errors import UsageError

EX = rdflib.Namespace("http://example.org/")
HEAD = f"""{PREFIXES}
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix sh: <http://www.w3.org/ns/shacl#> .
:born a owl:FunctionalProperty . :Guild a owl:Class .
:oldGuild a :Guild ; owl:deprecated true ; <http://purl.org/dc/terms/isReplacedBy> :guild0 .
[] a sh:NodeShape ; sh:targetClass :Person ; sh:property [ sh:path rdfs:label ; sh:minCount 1 ] .
"""


def person(number, key=None, **changed):
    """Each of four towns has its guild and its height, and a mentor is older than the pupil."""
    draw, town = random.Random(number), number % 4
    name = " ".join("".join(draw.choices("bdfgklmnprstaeiou", k=7)).title() for _ in range(2))
    values = {
        "a": ":Person",
        "rdfs:label": f'"{name}"',
        ":born": 1800 + number,
        ":died": 1850 + number + draw.randrange(30),
        ":height": 100 + 50 * town + draw.randrange(5),
        ":livesIn": f":town{town}",
        ":memberOf": f":guild{town}",
        ":plays": f":game{2 * town + draw.randrange(2)}",
        ":mentor": f":p{number - 4}" if number >= 4 else None,
    } | {name if name == "a" else f":{name}".replace(":label", "rdfs:label"): value for name, value in changed.items()}
    return f"{key or f':p{number}'} {' ; '.join(f'{p} {o}' for p, o in values.items() if o is not None)} .\n"


GRAPH = HEAD + "".join(map(person, range(120)))
GRAPH += "".join(
    f":town{n} a :Town . :guild{n} a :Guild . :game{n} a :Game . :game{n + 4} a :Game .\n" for n in range(4)
)
GRAPH += ":p7 :died 1700 ."  # an error that is none of a submission's business
PLANTED = {
    (EX.p120, EX.died, rdflib.Literal(1900)): person(120, died=1900),
    (EX.p121, EX.born, rdflib.Literal("1921")): person(121, born='"1921"'),
    (EX.p122, EX.livesIn, EX.game1): person(122, livesIn=":game1"),
    (EX.p123, EX.livsIn, EX.town3): person(123, livesIn=None, livsIn=":town3"),
    (EX.p117, EX.born, rdflib.Literal(1916)): ":p117 :born 1916 .",
    (EX.p0, EX.mentor, EX.p8): ":p0 :mentor :p8 .",
    (EX.p4, EX.memberOf, EX.oldGuild): ":p4 :memberOf :oldGuild .",
}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("submissions")
    (folder / "people.ttl").write_text(GRAPH)
    with connect(folder / "people.ttl", models=folder / "models", source_name="people") as graph:
        graph.audit(assume=person(120))
    return folder


@pytest.fixture(scope="module")
def graph(learned):
    with connect(learned / "people.ttl", models=learned / "models", source_name="people") as graph:
        yield graph


def test_it_breaks_the_rules_that_it_would_break_once_stored(graph, tmp_path):
    submission = "".join(PLANTED.values())
    page = graph.audit(assume=submission, limit=100)
    (tmp_path / "merged.ttl").write_text(GRAPH + submission)
    with connect(tmp_path / "merged.ttl", models=tmp_path / "models") as merged:
        broken = [
            (rule.id, fact)
            for rule in merged.rules(limit=500, examples=50)
            for each in rule.exceptions
            for fact in each.facts
        ]
    submitted = set(rdflib.Graph().parse(data=PREFIXES + submission))
    found = {row.triple: row for row in page}
    assert found.keys() <= submitted
    for triple in PLANTED:
        cited = {reason.rule for reason in found[triple].reasons} - {None}
        assert cited
        assert cited <= {id for id, fact in broken if fact == triple}
        assert found[triple].doubt > 0.25
    repairs = [found[triple].instead[0].triple for triple in list(PLANTED)[1:4:2]]
    assert repairs == [(EX.p121, EX.born, rdflib.Literal(1921)), (EX.p123, EX.livesIn, EX.town3)]
    cited = {fact for reason in found[EX.p120, EX.died, rdflib.Literal(1900)].reasons for fact in reason.assumed}
    assert cited
    assert cited <= submitted
    assert page.clean is False


def test_a_good_record_is_clean_and_leaves_no_trace(graph, learned):
    def files():
        return {file: file.stat().st_mtime_ns for file in (learned / "models").rglob("*") if file.is_file()}

    before, page = files(), graph.audit(assume=person(120))
    assert (page.rows, page.lacking, page.matches, page.notices, page.clean) == ([], [], [], [], True)
    assert files() == before
    assert not graph.decisions()


def test_the_model_doubts_a_link_and_a_number_that_break_no_rule(graph):
    (row,) = graph.audit(assume=person(120, plays=":game5"), predict=EX.plays)
    assert row.triple == (EX.p120, EX.plays, EX.game5)
    assert row.instead[0].triple[2] in (EX.game0, EX.game1)
    assert "none has ‘:game5’" in row.reasons[0].remark
    (row,) = graph.audit(assume=person(120, plays=":game0, :town2"), predict=EX.plays)
    assert row.triple == (EX.p120, EX.plays, EX.town2)
    (row,) = graph.audit(assume=person(120, height=250), predict=EX.height)
    assert row.doubt > 0.1
    assert any("others like this have from 100 to 104" in reason.remark for reason in row.reasons)


def test_a_required_value_is_missed(graph):
    page = graph.audit(assume=person(120, label=None, born=None))
    lacking = {each.property: each for each in page.lacking}
    assert {each.entity for each in page.lacking} == {EX.p120}
    assert lacking[rdflib.RDFS.label].doubt == 0.99
    assert lacking[rdflib.RDFS.label].remark.endswith("That is declared.")
    assert 0.5 < lacking[EX.born].doubt < 0.99
    assert lacking[EX.born].remark.endswith("That holds in 120 of 121 cases.")


@pytest.mark.parametrize("changed", [{}, {"a": None, "died": None}])
def test_a_stored_person_is_recognised_under_another_iri_and_with_a_slip(graph, changed):
    name = person(30).split('"')[1]
    record = person(30, "<urn:form:1>", label=f'"{name[:-2]}{name[-1]}"', **changed)
    (match,) = graph.audit(assume=record).matches
    assert match.entities == [rdflib.URIRef("urn:form:1"), EX.p30]
    assert match.probability > 0.8
    outcomes = {each.properties[0]: each.outcome for each in match.comparisons}
    assert (outcomes[EX.born], outcomes[rdflib.RDFS.label]) == ("same", "similar")


def test_a_namesake_is_another_person(graph):
    assert not graph.audit(assume=person(121, label=f'"{person(30).split(chr(34))[1]}"')).matches


def test_verdicts_count(learned, tmp_path):
    shutil.copytree(learned, tmp_path, dirs_exist_ok=True)
    with connect(tmp_path / "people.ttl", models=tmp_path / "models", source_name="people") as graph:
        (row,) = graph.audit(assume=":p117 :born 1916 .")
        assert (EX.p117, EX.born, rdflib.Literal(1917)) in row.reasons[0].facts
        graph.decide(false=[(EX.p117, EX.born, rdflib.Literal(1917))])
        assert graph.audit(assume=":p117 :born 1916 .").clean
        graph.decide(false=[(EX.p117, EX.born, rdflib.Literal(1916))])
        (row,) = graph.audit(assume=":p117 :born 1916 .")
        assert (row.doubt, row.reasons[0].remark) == (0.99, "This statement has been judged false.")


def test_what_is_stored_or_unread_does_not_pass_for_checked(graph):
    page = graph.audit(assume=":p7 :died 1700 .")
    assert not page.rows
    assert "has 1 of the assumed triples already" in page.notices[0]
    assert not graph.audit(assume="[] a :Person ; :born 9999 .").clean
    with pytest.raises(UsageError, match="goes without `finding`"):
        graph.audit(assume=person(120), finding="5c1e09aa")


def test_a_triple_that_was_deleted_since_the_version_passes_neither_for_stored_nor_for_clean(tmp_path):
    people = PREFIXES + "".join(map(person, range(24)))
    with faulty_store(people) as store, connect(store.url, models=tmp_path, check_interval=0) as graph:
        graph.learn("homes", predict=[EX.livesIn], method="svd", rank=2)
        submission = f"<{EX.p7}> <{EX.livesIn}> <{EX.town3}> ."
        assert "has 1 of the assumed triples already" in graph.audit(assume=submission).notices[-1]
        store.data.update(f"DELETE DATA {{ {submission} }}")
        page = graph.audit(assume=submission)
        assert not page.clean
        assert page.notices == [
            "The source has lost 1 of the assumed triples lately. Refresh the model to have them checked."
        ]


def test_the_command_fails_a_pipeline_and_offers_no_verdicts(learned, tmp_path, monkeypatch, capfd):
    def audit(submission, *flags, code=0):
        (file := tmp_path / "submission.ttl").write_text(submission)
        source = learned / "people.ttl", "--models", learned / "models", "--source-name", "people"
        monkeypatch.setattr(sys, "argv", list(map(str, ["withprob", "audit", *source, "--assume", file, *flags])))
        with pytest.raises(SystemExit) as ending:
            main()
        assert (ending.value.code or 0) == code
        return capfd.readouterr()

    assert audit(person(120), "--fail-above", 0.7) == (
        "",
        "The 9 assumed triples are clean. Nothing here is in doubt.\n",
    )
    assert "not all is clean" in audit("@prefix : <http://example.com/> . :a :b :c .").err
    # The conflict counts as a whole, though the stored fact has half of its doubt.
    audit(":p117 :born 1916 .", "--fail-above", 0.7, code=1)
    assert "could be checked" in audit("<urn:other:a> <urn:other:b> 1 .", "--fail-above", 1, code=1).err
    assert "has some ‘rdfs:label’. That is declared." in audit(person(120, label=None), "--fail-above", 0.7, code=1).out
    everything = person(30, ":again", died=None) + ":p117 :born 1916 ."
    assert "may be stored already" in audit(everything).out
    rows = list(csv.DictReader(io.StringIO(audit(everything, "--format", "csv").out.lstrip("\ufeff"))))
    assert {row["kind"] for row in rows} == {"doubtful", "lacking", "duplicate"}
    assert "verdict" not in rows[0]
    assert json.loads(audit(everything, "--format", "json").out)["assumed"] == 9
