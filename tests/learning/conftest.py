from contextlib import ExitStack, closing

import pytest

from withprob.app.learning.catalog import Catalog
from withprob.app.settings import Settings
from withprob.app.stores import open_store


@pytest.fixture
def open_catalog(tmp_path):
    """Opens catalogs that share one models folder, as the processes of a server do."""
    with ExitStack() as stack:

        def opened(source, *, wait=False, **settings):
            settings = Settings(**{"models": tmp_path / "models", "prefixes": {"": "http://example.org/"}} | settings)
            store = stack.enter_context(closing(open_store([str(source)], settings)))
            return Catalog(store, [str(source)], settings, wait=wait)

        yield opened
