"""The names that Python's functions take for one member of a sweep."""

import pytest

from checkpoints import PATTERN, save
from evalmake.api.arguments import model_values
from evalmake.config.experiment import SharedSettings
from evalmake.errors import ConfigError

MODELS = {
    "sft": {"path": PATTERN, "dtype": "float16"},
    "pythia": {"path": "lab/pythia", "revision": ["step8", "step16"]},
    "base": "lab/base",
}


def values(name):
    save(10)
    return model_values(name, SharedSettings.model_validate({"models": MODELS}))


def test_a_member_keeps_its_entrys_settings(here):
    assert values("sft@checkpoint-10") == {"path": "runs/checkpoint-10", "dtype": "float16"}
    assert values("pythia@step16") == {"path": "lab/pythia", "revision": "step16"}


@pytest.mark.parametrize(
    ("name", "said"),
    [("sft", "sft@checkpoint-10"), ("pythia@step9", "pythia@step8"), ("base@1", "Write 'base'")],
)
def test_a_name_that_is_no_one_model(here, name, said):
    with pytest.raises(ConfigError, match=said):
        values(name)
