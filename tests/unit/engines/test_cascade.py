"""Which shards have a long shared prefix, and what vLLM is told of it."""

from dataclasses import replace

import numpy as np
import pytest

from evalmake.engines.interface import Workload
from evalmake.engines.vllm import arguments, compat
from evalmake.models.contents import Folders
from evalmake.models.resolved import ResolvedModel
from evalmake.stages.plan.prefixes import batch_prefix

MODEL = ResolvedModel({}, Folders("", ""), "", "vllm", "bfloat16", 1, {}, 32768)
LONG, H100 = Workload(4400, seconds=60, shared_prefix=2048), 80 << 30


@pytest.mark.parametrize(
    ("runs", "expected"),  # each is a model, its requests, and the tokens that they share
    [
        ([], 0),
        ([(0, 1, 2048)], 0),
        ([(0, 1319, 2048)], 2048),
        ([(0, 64, 4999)], 4096),  # samples of one prompt
        ([(0, 16, 4999)] * 100, 0),  # and of many, which run in the same batch
        ([(0, 1319, 2048), (0, 20, 0)], 2048),
        ([(0, 300, 2048), (0, 300, 2048)], 0),
        ([(0, 300, 2048), (1, 300, 2048)], 2048),
        ([(0, 2000, 2048), (0, 2000, 512)], 512),
        ([(0, 1, 0), (1, 1, 0)], 0),
    ],
)
def test_a_prefix_counts_if_whole_batches_share_it(runs, expected):
    shared = [tokens * bool(at) for _, count, tokens in runs for at in range(count)]
    members = [member for member, count, _ in runs for _ in range(count)]
    assert batch_prefix(np.array(shared, np.int32), np.array(members, np.int32)) == expected


def test_one_threshold_turns_it_on_where_vllm_can_use_it(monkeypatch):
    def is_on(model=MODEL, gpu_bytes=H100, **changes):
        given = arguments.engine_arguments(model, replace(LONG, **changes), gpu_bytes)
        return given.get("disable_cascade_attn") is False

    monkeypatch.setattr(compat, "has_cascade_attention", lambda: True)
    monkeypatch.setattr(arguments, "CASCADE_FROM_TOKENS", None)
    assert not is_on()
    monkeypatch.setattr(arguments, "CASCADE_FROM_TOKENS", 2048)
    assert is_on() and not is_on(shared_prefix=1536) and not is_on(gpu_bytes=0)
    assert not is_on(adapters=2, lora_rank=8) and not is_on(replace(MODEL, deterministic=True))
    assert not is_on(replace(MODEL, options={"disable_cascade_attn": True}))
    assert "prefix" in arguments.what_is_lacking(MODEL, replace(LONG, shared_prefix=0), LONG, H100)
    monkeypatch.setattr(compat, "has_cascade_attention", lambda: False)
    assert not is_on()
