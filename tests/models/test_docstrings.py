import doctest

import pytest

from withprob.models.data import roles, syntax
from withprob.models.matching import names
from withprob.models.rules import patterns, quantities, spelling, strength


@pytest.mark.parametrize("module", [roles, syntax, names, patterns, quantities, spelling, strength])
def test_the_examples_give_what_they_show(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed
