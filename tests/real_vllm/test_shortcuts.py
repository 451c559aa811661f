"""The ways in which evalmake saves vLLM work, which must change no result."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec

import pytest

import plain_model
from driven_engine import SMALL, Driven, describe, generation, scoring
from evalmake.bundle import PACKAGE
from evalmake.engines.vllm import compat
from evalmake.engines.vllm.engine import preload
from needs import need

pytestmark = [pytest.mark.slow, pytest.mark.vllm]
CONTEXT = list(range(5, 205))
CHOICES = ([7, 8, 9], [7, 8, 10], [11, 12])


@pytest.fixture(scope="module")
def driven(tiny):
    driven = Driven("vllm", tiny / "a")
    with closing(driven.engine):
        yield driven


@pytest.fixture
def older_vllm(monkeypatch):
    """Before 0.34 it cannot score the end of a prompt and take the start from its cache."""
    monkeypatch.setattr(compat, "scores_from_an_offset", lambda: False)


def test_a_larger_model_goes_token_by_token_after_a_shorter_context(tiny, older_vllm):
    model = describe("vllm", tiny / "a")
    from evalmake.engines.vllm.likelihoods import likelihood_calls, probe_cost

    def ways(billions, context, prefix_cache=True):
        cost = probe_cost(replace(model, parameters=billions * 10**9), prefix_cache)
        calls = likelihood_calls([scoring("q", CONTEXT[:context], CHOICES[0])], cost)
        return [type(call).__name__ for call in calls]

    assert ways(1, 200) == ways(8, 60) == ["Probe"] * 3
    assert ways(1, 60) == ways(8, 20) == ways(8, 200, prefix_cache=False) == ["Span"]


def test_token_by_token_gives_the_likelihoods_of_one_pass(driven, tiny, older_vllm, monkeypatch):
    monkeypatch.setattr("evalmake.engines.vllm.likelihoods._PROBE_S", 0)
    found = driven.ask([scoring(at, CONTEXT, choice) for at, choice in enumerate(CHOICES)])
    for result, choice in zip(found, CHOICES, strict=True):
        logprob, is_greedy = plain_model.likelihood(tiny / "a", CONTEXT + choice, len(CONTEXT))
        assert (result.logprob, result.greedy) == (pytest.approx(logprob, abs=1e-3), is_greedy)


def test_long_answers_are_right_though_few_steps_look_for_cache_space(tiny, monkeypatch):
    need(find_spec("vllm"), "vllm")
    preload(deterministic=False)
    from vllm.v1.core.kv_cache_manager import KVCacheManager

    real, found_space = KVCacheManager.allocate_slots, []

    def noted(*given, **named):
        blocks = real(*given, **named)
        found_space.append(blocks is not None)
        return blocks

    monkeypatch.setattr(KVCacheManager, "allocate_slots", noted)
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
    cramped = {"block_size": 32, "max_model_len": 256, "num_gpu_blocks_override": 20}
    requests = [generation(n, CONTEXT[: 26 + n], max_tokens=100, eos_ids=()) for n in range(8)]
    driven = Driven("vllm", tiny / "a", options=SMALL | cramped)
    with closing(driven.engine):
        answers = driven.ask(requests)
    assert not all(found_space), "no request had to give way to another"
    assert sum(found_space) < sum(len(answer.tokens) for answer in answers) / 4
    for request, answer in zip(requests, answers, strict=True):
        rows = plain_model.logprobs(tiny / "a", request.tokens + answer.tokens)[-101:-1]
        chosen = [float(row[token]) for row, token in zip(rows, answer.tokens, strict=True)]
        assert chosen == pytest.approx([float(row.max()) for row in rows], abs=1e-3)


def test_vllms_tokenizer_works_without_the_copies_made_at_the_start(driven):
    theirs = driven.engine.llm.get_tokenizer()
    assert theirs.decode(theirs.encode("1 plus 2", add_special_tokens=False)) == "1 plus 2"


def test_vllm_is_imported_after_transformers_has_found_scipy():
    program = (
        "from transformers.utils import is_scipy_available; assert is_scipy_available();"
        "from evalmake.engines.vllm.engine import preload; preload(False)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=PACKAGE.parent, check=True)
