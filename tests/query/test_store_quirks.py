"""Where stores depart from the standard, a planned query does not."""

from contextlib import ExitStack, closing

import pytest

from support.servers import oxigraph, virtuoso
from withprob.app.engine import Engine
from withprob.app.query.answers import Options
from withprob.app.settings import Settings

BOTH = "FROM <urn:one> FROM <urn:two>"


@pytest.fixture(scope="module", params=["embedded", "oxigraph", "virtuoso"])
def engine(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    file = folder / "data.trig"
    file.write_text("".join(f"<urn:{name}> {{ <urn:a> <urn:p> <urn:b> ; <urn:q> 1 . }}\n" for name in ("one", "two")))
    with ExitStack() as stack:
        server = {"oxigraph": oxigraph, "virtuoso": virtuoso}.get(request.param)
        source = stack.enter_context(server(folder, [file])).url if server else str(file)
        yield stack.enter_context(closing(Engine([source], Settings(models=folder / "models"))))


@pytest.mark.parametrize(
    ("query", "count"),
    [
        (f"SELECT ?s {BOTH} {{ ?s <urn:p> ?o ; <urn:q> ?n }}", 1),
        (f"SELECT ?s {BOTH} {{ ?s <urn:p> ?o ; <urn:q> ?n }} ORDER BY ?s", 1),
        (f"SELECT ?s {BOTH} {{ ?s <urn:p> ?o OPTIONAL {{ ?s <urn:q> ?n }} <urn:a> <urn:q> 1 }}", 1),
        (f"SELECT ?s {BOTH} {{ {{ ?s <urn:p> ?o }} UNION {{ ?s <urn:p> ?o }} }}", 2),
        (f"SELECT ?s {BOTH} {{ ?s ?p ?o }} GROUP BY ?s HAVING(COUNT(*) = 2)", 1),
        ("SELECT ?s FROM <urn:one> { ?s <urn:p> ?o MINUS { ?x <urn:q> ?y } }", 1),
        ("SELECT ?s FROM <urn:one> { ?s <urn:p> ?o MINUS { ?s <urn:q> ?y } }", 0),
    ],
)
def test_merged_graphs_are_a_set_and_minus_needs_a_shared_variable(engine, query, count):
    assert engine.query(query, Options(infer=True)).result.rows == [("<urn:a>",)] * count
