"""A query with nothing to plan: the store's own answer, as terms."""

import pyoxigraph as ox

from ..errors import StoreError, UsageError
from ..stores.base import Dataset, Store
from ..stores.bindings import read_results
from ..stores.endpoint import TRUNCATION_HEADERS
from ..stores.results import FORMATS
from ..stores.terms import from_oxigraph
from .answers import Answer, Solutions, Triples


def store_answer(text: str, form: str | None, dataset: Dataset, store: Store, deadline: float) -> Answer:
    is_graph = form in ("construct", "describe")
    accept = FORMATS["turtle" if is_graph else "json"].media_types[0]
    with store.forward(text, accept, dataset, deadline=deadline) as reply:
        body = b"".join(reply.body)
    if reply.status != 200:
        fault = UsageError if reply.status == 400 else StoreError
        raise fault(f"The store answered with status {reply.status}: {body[:2000].decode(errors='replace').strip()}")
    for header in TRUNCATION_HEADERS:
        if header in reply.headers:
            raise StoreError(
                f"The store cut its answer short ({header}: {reply.headers[header]}). Ask for less, in pages."
            )
    try:
        if is_graph:
            quads = ox.parse(body, ox.RdfFormat.TURTLE)
            return Answer(Triples([(from_oxigraph(s), from_oxigraph(p), from_oxigraph(o)) for s, p, o, _ in quads]))
        result = read_results(body)
    except (SyntaxError, ValueError) as error:
        raise StoreError(f"The store's answer is broken: {error}") from error
    return Answer(result if isinstance(result, bool) else Solutions(tuple(result[0]), result[1]))
