from contextlib import ExitStack, closing

import pytest

from support.clubs import clubs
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


@pytest.fixture
def data(tmp_path):
    file = tmp_path / "clubs.ttl"
    file.write_text(clubs())
    return file


@pytest.fixture
def catalog(open_catalog, data):
    return open_catalog(data)
