"""The W3C's protocol tests, read from their manifest. Each case is one or more requests with their outcomes."""

import http.client
import tarfile

import pyoxigraph as ox
import pytest
import rdflib

from support import servers
from support.endpoint import AUTHORISED, endpoint
from support.needs import shared

MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
HT = rdflib.Namespace("http://www.w3.org/2011/http#")
CNT = rdflib.Namespace("http://www.w3.org/2011/content#")
UT = rdflib.Namespace("http://www.w3.org/2009/sparql/tests/test-update#")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """The manifest, and one N-Quads file of the graphs that its cases name."""
    with tarfile.open(shared("data/w3c-sparql.tar.gz")) as archive:

        def read(name):
            return archive.extractfile(f"w3c-sparql/sparql11/protocol/{name}").read().decode()

        manifest = rdflib.Graph().parse(data=read("manifest.ttl"), format="turtle", publicID="http://w3c.test/")
        graphs = {(file, manifest.value(data, rdflib.RDFS.label)) for data, file in manifest[: UT.graph :]}
        quads = [f"{read(file.rpartition('/')[2]).rstrip().rstrip('.')} <{name}> .\n" for file, name in graphs]
    data = tmp_path_factory.mktemp("w3c") / "graphs.nq"
    data.write_text("".join(quads))
    return manifest, data


def failures(server, manifest, wanted):
    cases = list(manifest.items(next(manifest.objects(None, MF.entries))))
    assert len(cases) >= 34
    # The updates empty the store, so they come last.
    named = sorted((case.partition("#")[2], case) for case in cases)
    return {name: fault for name, case in named if wanted(name) and (fault := first_fault(server, manifest, case))}


def first_fault(server, manifest, case):
    for request in manifest.items(manifest.value(manifest.value(case, MF.action), HT.requests)):
        status, media_type, content = send(server, manifest, request)
        expected = manifest.value(request, HT.resp)
        if f"{status // 100}xx" not in [code[-3:] for code in manifest.objects(expected, MF.expectedStatus)]:
            return f"status {status}: {content[:200]}"
        kind, truth = str(manifest.value(expected, MF.expectedFormat)), manifest.value(expected, MF.expectedBoolean)
        if kind == "RDF":
            list(ox.parse(content, ox.RdfFormat.from_media_type(media_type)))
        elif kind in ("boolean", "tabular"):
            result = ox.parse_query_results(content, ox.QueryResultsFormat.from_media_type(media_type))
            if isinstance(result, ox.QueryBoolean) != (kind == "boolean") or (truth and not result):
                return f"answer {content[:200]}"
    return None


def send(server, manifest, request):
    fields = manifest.items(manifest.value(request, HT.headers) or rdflib.RDF.nil)
    headers = {str(manifest.value(field, HT.fieldName)): str(manifest.value(field, HT.fieldValue)) for field in fields}
    body = manifest.value(request, HT.body)
    content = body and manifest.value(body, CNT.chars).encode(manifest.value(body, CNT.characterEncoding))
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    path = manifest.value(request, HT.absolutePath).replace("/sparql/", "/sparql")
    connection.request(str(manifest.value(request, HT.methodName)), path, content, headers | AUTHORISED)
    with connection.getresponse() as response:
        answer = response.status, response.headers.get_content_type(), response.read()
    connection.close()
    return answer


def test_every_case_over_a_store_that_takes_updates(suite, tmp_path):
    manifest, data = suite
    with (
        servers.oxigraph(tmp_path / "store", [data], writable=True) as store,
        endpoint(tmp_path, store.url, "--workers", 1, "--allow-update", "--update-url", store.update_url) as server,
    ):
        assert failures(server, manifest, lambda name: True) == {}


def test_every_case_but_updates_over_files(suite, tmp_path):
    manifest, data = suite
    with endpoint(tmp_path, data, "--workers", 1) as server:
        assert failures(server, manifest, lambda name: not name.startswith("update")) == {}
