"""An answer goes on from its stored beginning as if it had never stopped, on every engine."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ks_2samp

from driven_engine import EOS, describe, generation
from evalmake.engines.interface import Workload
from evalmake.engines.loading import open_engine
from evalmake.store.requests import Generation, Unfinished
from evalmake.store.token_logprobs import unpack

pytestmark = pytest.mark.slow

PROMPT = [0, *range(40, 60)]
LETTERS = tuple((token, 50.0) for token in range(69, 95))


def continued(request, answer):
    return replace(request, begun=Unfinished(request.key, answer.tokens, answer.logprobs))


def shorter(request, limit):
    return replace(request, decoding=replace(request.decoding, max_tokens=limit))


@pytest.mark.parametrize(
    "settings", [{}, {"repetition_penalty": 1.5, "logprobs": 2}, {"temperature": 1.0, "seed": 7}]
)
def test_it_equals_an_undisturbed_answer(engine, settings):
    request = generation("k", PROMPT, max_tokens=24, logit_bias=LETTERS, **settings)
    (whole,), (start,) = engine.ask([request]), engine.ask([shorter(request, 16)])
    (found,) = engine.ask([continued(request, start)])
    assert (found.tokens, found.text) == (whole.tokens, whole.text) and len(found.tokens) == 24
    if "logprobs" in settings:
        assert np.allclose(unpack(found.logprobs).top, unpack(whole.logprobs).top, atol=1e-3)


@pytest.mark.vllm
@pytest.mark.reference
def test_deterministic_vllm_on_a_cpu_starts_again_at_16_bits(tiny):
    model = replace(describe("vllm", tiny / "a", "bfloat16"), deterministic=True)
    request = generation("k", PROMPT, max_tokens=8)
    with open_engine(model, Workload(64)) as started:
        if started.made_by["device"] != "cpu":
            pytest.skip("a GPU has the batch-invariant mode")
        asked = request, replace(request, begun=Unfinished("k", [69, 70, 71]))
        whole, found = (list(filter(None, started.run([each]))) for each in asked)
    assert found == whole and whole[0].tokens[:3] != [69, 70, 71]


def test_the_beginning_is_taken_as_given(engine):
    request = generation("k", PROMPT, max_tokens=8, logit_bias=LETTERS)
    (found,) = engine.ask([replace(request, begun=Unfinished("k", [69, 70, 71]))])
    rest = engine.one([*PROMPT, 69, 70, 71], max_tokens=5, logit_bias=LETTERS)
    assert (found.text, found.finish_reason) == ("abc" + rest.text, "length")


def test_a_stop_string_and_min_tokens_reach_across_the_join(engine):
    plain = generation("k", PROMPT, 3, max_tokens=30, logit_bias=LETTERS, temperature=1.0)
    (whole,), (start,) = engine.ask([plain]), engine.ask([shorter(plain, 16)])
    stopping = replace(plain, decoding=replace(plain.decoding, stop=(whole.text[13:19],)))
    (found,) = engine.ask([continued(stopping, start)])
    assert (found.text, found.tokens) == (whole.text[:13], whole.tokens[:19])
    eager = generation("k", PROMPT, max_tokens=30, min_tokens=20, logit_bias=((EOS, 100.0),))
    (found,) = engine.ask([continued(eager, start)])
    assert len(found.tokens) == 21 and found.finish_reason == "stop"


def test_answers_in_flight_can_be_read_between_steps(engine):
    requests = [
        generation("plain", PROMPT, max_tokens=40, logit_bias=LETTERS, logprobs=1),
        generation("watched", PROMPT, max_tokens=40, stop=("#!",), reasoning_tags=("<", ">")),
    ]
    seen, finished = {}, {}
    for event in engine.engine.run(requests):
        if isinstance(event, Generation):
            finished[event.key] = event
        else:
            seen |= {a.key: a for a in engine.engine.unfinished() if 0 < len(a.tokens) <= 30}
    assert seen.keys() == {"plain", "watched"}
    for key, part in seen.items():
        assert part.tokens == finished[key].tokens[: len(part.tokens)]
    assert len(unpack(seen["plain"].logprobs).own) == len(seen["plain"].tokens)


def test_the_lengths_of_continued_answers_are_distributed_as_fresh_ones(engine):
    def requests(seeds):
        settings = {"temperature": 1.0, "max_tokens": 24, "logit_bias": (*LETTERS, (EOS, 51.0))}
        return [generation(seed, PROMPT[:3], seed, **settings) for seed in seeds]

    def lengths(answers):
        return [len(answer.tokens) for answer in answers]

    asked, fresh = requests(range(400)), lengths(engine.ask(requests(range(1000, 1400))))
    starts = engine.ask([shorter(request, 6) for request in asked])
    cut = [(r, a) for r, a in zip(asked, starts, strict=True) if a.finish_reason == "length"]
    ended = [len(answer.tokens) for answer in starts if answer.finish_reason == "stop"]
    assert 100 < len(cut) < 300
    found = ended + lengths(engine.ask([continued(*pair) for pair in cut]))
    assert ks_2samp(found, fresh).pvalue > 0.05
    # The test can tell: keeping the short answers, and drawing the others afresh, is biased.
    redrawn = ended + lengths(engine.ask(requests(range(2000, 2000 + len(cut)))))
    assert ks_2samp(redrawn, fresh).pvalue < 0.001
