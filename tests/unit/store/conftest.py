import pytest

from evalmake.store import saved_index


@pytest.fixture(autouse=True, scope="module")
def every_index_is_saved(tmp_path_factory):
    """Save the index of even the smallest store, and keep it out of the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(saved_index, "MIN_RECORDS", 1)
        patch.setattr(saved_index, "INDEXES", tmp_path_factory.mktemp("indexes"))
        yield
