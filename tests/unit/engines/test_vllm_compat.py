"""An unknown vLLM, or one that lacks a private part, is refused in plain words."""

from types import SimpleNamespace

import pytest

from evalmake.engines.vllm import compat
from evalmake.errors import EvalmakeError


@pytest.mark.parametrize("found", ["0.25.1", "0.36.0rc1", "1.0.0"])
def test_other_versions_are_refused(monkeypatch, found):
    monkeypatch.setattr(compat, "version", lambda _: found)
    with pytest.raises(EvalmakeError, match=rf"{found} is installed.*pip install 'vllm>=0.26"):
        compat.check_vllm()


def test_a_private_method_that_has_gone_is_not_replaced_in_silence():
    states = {"1": SimpleNamespace(logprobs_processor=SimpleNamespace())}
    engine = SimpleNamespace(output_processor=SimpleNamespace(request_states=states))
    with pytest.raises(EvalmakeError, match="lacks `update_from_output`"):
        compat.tap_logprobs(engine, "1", print)
