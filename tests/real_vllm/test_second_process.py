"""Results that come from vLLM's second process, as they do in all but short shards on a GPU."""

from contextlib import closing
from importlib.util import find_spec

import pytest

import plain_model
from driven_engine import Driven, generation, scoring
from evalmake.engines.vllm.engine import preload
from needs import need

pytestmark = [pytest.mark.slow, pytest.mark.vllm]
TEXT = list(range(5, 205))


@pytest.mark.usefixtures("vllm_spawns")
def test_each_steps_results_come_in_one_part_however_large_their_arrays(tiny, monkeypatch):
    """vLLM 0.26 can overwrite the first of several parts. That is a race, so count the parts."""
    need(find_spec("vllm"), "vllm")
    monkeypatch.setenv("VLLM_MSGPACK_ZERO_COPY_THRESHOLD", "256")  # vLLM's default
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "1")
    preload(deterministic=False)
    from vllm.v1.serial_utils import MsgpackDecoder

    decode, parts = MsgpackDecoder.decode, []

    def counted(decoder, frames):
        parts.append(len(frames))
        return decode(decoder, frames)

    driven = Driven("vllm", tiny / "a", top_logprobs=100)
    with closing(driven.engine):
        monkeypatch.setattr(MsgpackDecoder, "decode", counted)
        requests = [
            scoring("long", TEXT[:20], TEXT[20:]),
            generation("wide", TEXT[:20], max_tokens=4, eos_ids=(), logprobs=100),
        ]
        likelihood, answer = driven.ask(requests)
    assert set(parts) == {1}
    logprob, _ = plain_model.likelihood(tiny / "a", TEXT, 20)
    assert likelihood.logprob == pytest.approx(logprob, rel=1e-4)
    rows = plain_model.logprobs(tiny / "a", TEXT[:20] + answer.tokens)[-5:-1]
    assert answer.tokens == [int(row.argmax()) for row in rows]
