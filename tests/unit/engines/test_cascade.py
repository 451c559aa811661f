"""Which shards have a long shared prefix, and what vLLM is told of it."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from evalmake.engines.interface import Workload
from evalmake.engines.vllm import arguments, compat
from evalmake.engines.vllm.compat_worker import WorkerMixin
from evalmake.models.architecture import Architecture
from evalmake.models.contents import Folders
from evalmake.models.resolved import ResolvedModel
from evalmake.stages.plan.prefixes import shared_tokens

MODEL = ResolvedModel({}, Folders("", ""), "", "vllm", "bfloat16", 1, {}, 32768)
LLAMA_8B = replace(MODEL, cache_bytes_in_layer=4096)
LONG, H100 = Workload(4400, seconds=60, shared_tokens=2048 * 1024), 80 << 30


@pytest.mark.parametrize(
    ("runs", "expected"),  # each is a model, its requests, and the tokens that they share
    [
        ([], 0),
        ([(0, 1, 2048)], 0),
        ([(0, 1319, 2048)], 2048 * 1024),
        ([(0, 64, 4999)], 4096 * 64),  # samples of one prompt
        ([(0, 16, 4999)] * 100, 0),  # and of many, which run in the same batch
        ([(0, 1319, 2048), (0, 20, 0)], 2048 * 1024),
        ([(0, 300, 2048), (0, 300, 2048)], 0),
        ([(0, 300, 2048), (1, 300, 2048)], 2048 * 300),
        ([(0, 2000, 2048), (0, 2000, 512)], 512 * 1024),
        ([(0, 1, 0), (1, 1, 0)], 0),
    ],
)
def test_a_prefix_counts_if_whole_batches_share_it(runs, expected):
    shared = [tokens * bool(at) for _, count, tokens in runs for at in range(count)]
    members = [member for member, count, _ in runs for _ in range(count)]
    assert shared_tokens(np.array(shared, np.int32), np.array(members, np.int32)) == expected


def test_it_is_on_where_a_step_would_read_the_prefix_often_enough(monkeypatch):
    def given(model=LLAMA_8B, gpu_bytes=H100, **changes):
        return arguments.engine_arguments(model, replace(LONG, **changes), gpu_bytes)

    def is_on(*more, **changes):
        return given(*more, **changes).get("disable_cascade_attn") is False

    monkeypatch.setattr(compat, "has_cascade_attention", lambda: True)
    assert is_on() and not is_on(shared_tokens=1024 * 1024) and not is_on(gpu_bytes=0)
    assert given()["max_num_seqs"] == 2 * given(shared_tokens=0)["max_num_seqs"]
    assert not is_on(adapters=2, lora_rank=8)
    for other in (
        {"cache_bytes_in_layer": 2048},
        {"cache_bytes_in_layer": 0},
        {"gpus": 2},
        {"deterministic": True},
        {"options": {"disable_cascade_attn": True}},
    ):
        assert not is_on(replace(LLAMA_8B, **other))
    unshared = replace(LONG, shared_tokens=0)
    assert "prefix" in arguments.what_is_lacking(LLAMA_8B, unshared, LONG, H100)
    monkeypatch.setattr(compat, "has_cascade_attention", lambda: False)
    assert not is_on()


def test_a_step_goes_without_it_once_too_few_answers_are_left():
    class Runner:  # The method is vLLM 0.26's, which no CPU build has.
        def _compute_cascade_attn_prefix_lens(self, scheduled, computed, common_blocks):
            return [[16 * common_blocks[0]]] if common_blocks[0] else None

    def lengths(requests, prefix):
        ones = np.ones(requests, np.int32)
        return worker.model_runner._compute_cascade_attn_prefix_lens(ones, ones, [prefix // 16])

    worker = WorkerMixin()
    worker.model_runner, worker.vllm_config = Runner(), SimpleNamespace(use_v2_model_runner=False)
    worker.evalmake_limit_cascade(arguments.cascade_from_tokens(LLAMA_8B))
    assert lengths(512, 4096) == [[4096]] and lengths(64, 32768) == [[32768]]
    assert lengths(511, 4096) is None and lengths(2048, 0) is None


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8}, 4096),
        ({"hidden_size": 1024, "num_attention_heads": 16, "head_dim": 128}, 8192),
        ({"hidden_size": 2048, "num_attention_heads": 16, "kv_lora_rank": 512}, 0),
        ({"hidden_size": 768}, 0),
    ],
)
def test_the_size_of_a_tokens_keys_and_values(tmp_path, config, expected):
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert Architecture(tmp_path, {}).cache_bytes_in_layer == expected
