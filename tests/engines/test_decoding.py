"""Every sampling setting does what its name says, on every engine."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

import plain_model
from driven_engine import EOS, generation
from evalmake.store.requests import Failure, FirstToken, Generation
from evalmake.store.token_logprobs import unpack

pytestmark = pytest.mark.slow

SHARED = list(range(40, 120))
PROMPTS = [[0, *SHARED, *range(200, 200 + n)] for n in (1, 2, 9, 30)] + [[0, 77], [0, 300, 301]]
PROMPT = PROMPTS[2]
# Leaves only the letters a to z, so that text can be matched against ids.
LETTERS = tuple((token, 50.0) for token in range(69, 95))


def test_greedy_in_a_batch_equals_a_plain_loop(engine):
    found = engine.ask([generation(n, prompt) for n, prompt in enumerate(PROMPTS)])
    assert [g.tokens for g in found] == [plain_model.greedy(engine.folder, p, 12) for p in PROMPTS]
    assert len({g.text for g in found}) == len(PROMPTS)


def test_results_come_as_they_finish(engine):
    requests = [
        generation("long", PROMPT, max_tokens=40),
        generation("short", PROMPT, max_tokens=2),
    ]
    requests[0] = replace(requests[0], streamed=True)
    events = [event for event in engine.engine.run(requests) if event]
    assert [(type(event), event.key) for event in events] == [
        (FirstToken, "long"),
        (Generation, "short"),
        (Generation, "long"),
    ]


def test_an_abandoned_run_leaves_the_engine_usable(engine):
    events = engine.engine.run([generation(n, PROMPT, max_tokens=2 + 30 * n) for n in range(3)])
    next(filter(None, events))
    events.close()
    assert engine.one(PROMPT).tokens == plain_model.greedy(engine.folder, PROMPT, 12)


def test_a_stop_string_cuts_the_text_and_is_recorded(engine):
    whole = engine.one(PROMPT, logit_bias=LETTERS, max_tokens=30)
    assert re.fullmatch("[a-z]{30}", whole.text) and whole.finish_reason == "length"
    stop = whole.text[10:13]
    cut = engine.one(PROMPT, logit_bias=LETTERS, max_tokens=30, stop=(stop, "never"))
    assert (cut.text, cut.finish_reason, cut.stop) == (whole.text.split(stop)[0], "stop", stop)
    assert cut.tokens == whole.tokens[: len(cut.text) + 3]


@pytest.mark.parametrize("ending", ["\ufffd", "\ufffd</s>"])
def test_a_stop_string_in_a_prompt_that_ends_in_a_broken_character_ends_nothing(engine, ending):
    prompt = plain_model.load(engine.folder)[1](f"1 + 1\n\n2 + 2 {ending}").input_ids
    whole = engine.one(prompt, logit_bias=LETTERS)
    assert len(whole.tokens) == 12
    assert engine.one(prompt, logit_bias=LETTERS, stop=("\n\n",)) == whole


def test_stop_strings_do_not_fire_inside_reasoning(engine):
    random = {"logit_bias": LETTERS, "max_tokens": 60, "temperature": 2.0, "seed": 1}
    text = engine.one(PROMPT, **random).text
    closing, inside, after = text[20:24], text[4:8], text[40:44]
    cut = engine.one(
        PROMPT,
        stop=(inside, after),
        reasoning_tags=("<think>", closing),
        reasoning_opened=True,
        **random,
    )
    assert (cut.text, cut.stop) == (text[:40], after)


def test_min_tokens_holds_off_the_end(engine):
    eager = ((EOS, 100.0),)
    assert engine.one(PROMPT, logit_bias=eager) == Generation("only", "", [EOS], "stop")
    held = engine.one(PROMPT, logit_bias=eager, min_tokens=5)
    assert held.tokens.index(EOS) == 5 and held.finish_reason == "stop"


def test_special_tokens_are_kept_on_request(engine):
    user = {"logit_bias": ((3, 100.0),), "max_tokens": 2}
    assert engine.one(PROMPT, **user).text == ""
    assert engine.one(PROMPT, keep_special_tokens=True, **user).text == "<|user|><|user|>"


def test_a_seed_fixes_a_sample_whatever_else_is_in_the_batch(engine):
    requests = [generation(seed, PROMPT, seed=2**62 + seed, temperature=1.0) for seed in range(6)]
    together = [g.tokens for g in engine.ask(requests)]
    assert len(set(map(tuple, together))) == 6
    assert [g.tokens for g in engine.ask(requests[:3:-1])] == together[:3:-1]


@pytest.mark.parametrize("narrow", [{"top_k": 1}, {"top_p": 1e-6}, {"min_p": 1.0}])
def test_a_filter_that_leaves_one_token_is_greedy(engine, narrow):
    found = engine.one(PROMPT, seed=3, temperature=1.5, **narrow)
    assert found.tokens == plain_model.greedy(engine.folder, PROMPT, 12)


def test_samples_follow_the_tempered_distribution(engine):
    top = plain_model.logprobs(engine.folder, [0, 77])[-1].topk(4)
    expected = dict(zip(top.indices.tolist(), (top.values / 0.3).softmax(0).tolist(), strict=True))
    settings = {"temperature": 0.3, "top_k": 4, "max_tokens": 1}
    draws = engine.ask([generation(n, [0, 77], seed=n, **settings) for n in range(600)])
    shares = {token: n / 600 for token, n in Counter(g.tokens[0] for g in draws).items()}
    assert shares == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("name", ["presence_penalty", "frequency_penalty"])
def test_the_additive_penalties(engine, name):
    def adjust(scores, said):
        scores[[70, 71]] += torch.tensor([12.0, 11.0])
        for token, count in Counter(said).items():
            scores[token] -= 2.0 * (count if name == "frequency_penalty" else 1)

    bias = ((70, 12.0), (71, 11.0))
    found = engine.one(PROMPT, logit_bias=bias, max_tokens=20, **{name: 2.0})
    assert found.tokens == plain_model.greedy(engine.folder, PROMPT, 20, adjust)
    assert found.tokens != engine.one(PROMPT, logit_bias=bias, max_tokens=20).tokens


def transformers_generate(folder, prompt, **settings):
    ids = torch.tensor([prompt])
    made = plain_model.load(folder)[0].generate(
        ids, attention_mask=torch.ones_like(ids), **settings
    )
    return made[0, len(prompt) :].tolist()


def test_the_repetition_penalty_is_that_of_transformers(engine):
    found = engine.one(PROMPTS[3], repetition_penalty=1.8).tokens
    settings = {"max_new_tokens": 12, "repetition_penalty": 1.8}
    assert found == transformers_generate(engine.folder, PROMPTS[3], **settings)
    assert found != engine.one(PROMPTS[3]).tokens


@pytest.mark.parametrize("early_stopping", [True, False])
def test_beam_search_is_that_of_transformers(engine, early_stopping):
    ends = tuple(range(100, 140))  # Many ways to end, so that beams finish at different lengths.
    settings = {"beams": 3, "min_tokens": 3, "early_stopping": early_stopping, "eos_ids": ends}
    found = engine.ask([generation(n, p, **settings) for n, p in enumerate(PROMPTS)])
    theirs = {"num_beams": 3, "min_new_tokens": 3, "max_new_tokens": 12, "pad_token_id": 2}
    theirs |= {"early_stopping": early_stopping, "eos_token_id": list(ends)}
    expected = [transformers_generate(engine.folder, prompt, **theirs) for prompt in PROMPTS]
    assert [g.tokens for g in found] == expected
    assert len(set(map(len, expected))) > 1


@pytest.mark.parametrize("stop", [(), ("never",)])
def test_logprobs_and_entropy_match_the_logits(engine, stop):
    drawn = {"temperature": 0.7, "seed": 1, "stop": stop}
    # Others in the batch ask for more, and for none.
    found, *_ = engine.ask([generation(top, PROMPT, logprobs=top, **drawn) for top in (5, 8, None)])
    kept = unpack(found.logprobs)
    rows = plain_model.logprobs(engine.folder, PROMPT + found.tokens)[len(PROMPT) - 1 : -1]
    top = rows.topk(5)
    assert kept.top_ids.tolist() == top.indices.tolist()
    np.testing.assert_allclose(kept.own, rows[range(len(rows)), found.tokens], atol=2e-3)
    assert kept.entropy() == pytest.approx(
        -(top.values.exp() * top.values).sum(1).mean().item(), abs=1e-3
    )
    assert kept.mass() == pytest.approx(top.values.exp().sum(1).mean().item(), abs=1e-3)


def test_an_empty_answer_is_drawn_again(engine):
    coin = {"logit_bias": ((EOS, 100.0), (70, 100.0)), "temperature": 2.0, "max_tokens": 1}
    first = engine.ask([generation(n, PROMPT, seed=n, **coin) for n in range(20)])
    again = engine.ask([generation(n, PROMPT, seed=n, retry_empty=40, **coin) for n in range(20)])
    assert {g.text for g in first} == {"", "b"} and {g.text for g in again} == {"b"}
    assert [bool(g.retries) for g in again] == [not g.text for g in first]


def test_a_bad_request_fails_alone(engine):
    if engine.name == "transformers" and torch.cuda.is_available():
        pytest.skip("an id out of range breaks CUDA itself, which is why render checks them")
    good, bad = engine.ask([generation("good", PROMPT), generation("bad", [0, 10**6])])
    assert isinstance(bad, Failure)
    assert good.tokens == plain_model.greedy(engine.folder, PROMPT, 12)


def test_structured_outputs(engine):
    if engine.name != "vllm":
        pytest.skip("only vLLM has structured outputs")
    found = engine.one(PROMPT, structured_outputs='{"regex": "[0-9]{3}-(yes|no)"}')
    assert re.fullmatch("[0-9]{3}-(yes|no)", found.text) and found.finish_reason == "stop"
