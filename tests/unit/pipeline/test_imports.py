"""Heavy imports are kept from garbage collection, and nothing else is."""

import gc
import weakref
from contextlib import suppress

import pytest

from evalmake.system.imports import never_collected


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.fixture(autouse=True)
def thawed():
    yield
    gc.unfreeze()


def test_later_garbage_is_freed_though_an_import_failed():
    with suppress(ImportError), never_collected():
        imported = weakref.ref(Cycle())
        raise ImportError
    later = weakref.ref(Cycle())
    gc.collect()
    assert (gc.isenabled(), bool(imported()), bool(later())) == (True, True, False)
