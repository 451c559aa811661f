"""Cascade attention gives the answers of plain transformers, and ends as the batch shrinks."""

import random
from contextlib import closing

import pytest

import plain_model
from driven_engine import Driven, describe, generation
from evalmake.engines.vllm import arguments, compat
from zoo.asking import assert_like

pytestmark = [pytest.mark.slow, pytest.mark.gpu, pytest.mark.vllm]
QUESTIONS, SHARED, LEAST_BATCH = 256, 512, 128


def test_questions_after_a_shared_prefix(tiny, monkeypatch):
    arguments.set_environment(deterministic=False)
    if not compat.has_cascade_attention():
        pytest.skip("this vLLM has no cascade attention")
    from vllm.v1.attention.backends import flash_attn

    real, decoding_batches = flash_attn.cascade_attention, []

    def noted(*given, **named):
        if named["max_query_len"] == 1:
            decoding_batches.append(len(named["cu_query_lens"]) - 1)
        return real(*given, **named)

    monkeypatch.setattr(flash_attn, "cascade_attention", noted)
    token_bytes = describe("vllm", tiny / "a").cache_bytes_in_layer
    monkeypatch.setattr(arguments, "CASCADE_FROM_BYTES", LEAST_BATCH * SHARED * token_bytes)
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
    monkeypatch.setenv("VLLM_USE_V2_MODEL_RUNNER", "0")  # so that it is put back afterwards
    draw, words = random.Random(0), range(5, 300)
    prefix = draw.choices(words, k=SHARED)
    requests = [
        generation(n, prefix + draw.choices(words, k=4 + n % 30), max_tokens=4 + n % 3 * 4)
        for n in range(QUESTIONS)
    ]
    driven = Driven("vllm", tiny / "a", "bfloat16", shared_tokens=QUESTIONS * SHARED)
    with closing(driven.engine):
        answers = driven.ask(requests)
    assert decoding_batches, "no decoding step used it"
    assert min(decoding_batches) >= LEAST_BATCH
    network, other = (plain_model.load(tiny / name)[0] for name in "ab")
    assert_like(network, "bfloat16", requests[::8], answers[::8], unlike=other)
