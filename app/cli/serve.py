"""`withprob serve`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..settings import Topic
from .options import command, sources_argument

if TYPE_CHECKING:
    from ..config import Config


@command(*Topic)
@sources_argument
def serve(config: Config, sources: tuple[str, ...]) -> None:
    """Run the SPARQL endpoint and its console.

    SOURCE is RDF files or folders, or the URL of a SPARQL endpoint. Secrets have no flags: set WITHPROB_TOKEN,
    WITHPROB_STORE_PASSWORD or WITHPROB_STORE_TOKEN.
    """
    from .. import http

    http.serve(sources, config.settings, config.definitions)
