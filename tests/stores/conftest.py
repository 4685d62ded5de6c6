from contextlib import ExitStack, closing

import pytest

from withprob.app.settings import Settings
from withprob.app.stores import open_store


@pytest.fixture
def opened(tmp_path):
    """Opens a store over sources, with this test's models folder, and closes it afterwards."""
    with ExitStack() as stack:

        def open_sources(*sources, **settings):
            settings = Settings(models=tmp_path / "models", **settings)
            return stack.enter_context(closing(open_store([str(source) for source in sources], settings)))

        yield open_sources
