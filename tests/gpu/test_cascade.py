"""Cascade attention gives the answers of plain transformers."""

import random
from contextlib import closing

import pytest

import plain_model
from driven_engine import Driven, generation
from evalmake.engines.vllm import arguments, compat
from zoo.asking import assert_like

pytestmark = [pytest.mark.slow, pytest.mark.gpu, pytest.mark.vllm]
QUESTIONS, SHARED = 256, 512


def test_questions_after_a_shared_prefix(tiny, monkeypatch):
    arguments.set_environment(deterministic=False)
    if not compat.has_cascade_attention():
        pytest.skip("this vLLM has no cascade attention")
    from vllm.v1.attention.backends import flash_attn

    real, longest_queries = flash_attn.cascade_attention, []

    def noted(*given, **named):
        longest_queries.append(named["max_query_len"])
        return real(*given, **named)

    monkeypatch.setattr(flash_attn, "cascade_attention", noted)
    monkeypatch.setattr(arguments, "CASCADE_FROM_BYTES", 0)
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
    monkeypatch.setenv("VLLM_USE_V2_MODEL_RUNNER", "0")  # so that it is put back afterwards
    draw, words = random.Random(0), range(5, 300)
    prefix = draw.choices(words, k=SHARED)
    requests = [
        generation(n, prefix + draw.choices(words, k=4 + n % 30), max_tokens=6)
        for n in range(QUESTIONS)
    ]
    driven = Driven("vllm", tiny / "a", "bfloat16")
    with closing(driven.engine):
        answers = driven.ask(requests)
    assert 1 in longest_queries, "no decoding step used it"
    network, other = (plain_model.load(tiny / name)[0] for name in "ab")
    assert_like(network, "bfloat16", requests[::8], answers[::8], unlike=other)
