"""The openai engine against stubs of hosted APIs: what it sends, learns, stores and stops for."""

import json
from contextlib import closing

import pytest

from evalmake.config.models import Weights
from evalmake.engines.openai.engine import ServerEngine
from evalmake.engines.openai.error_replies import ErrorReply
from evalmake.engines.openai.parameters import check_not_ignored
from evalmake.errors import EvalmakeError
from evalmake.models.served import describe_served
from evalmake.scorers.answers import after_reasoning
from evalmake.stages.collect.answering_models import is_same_model
from evalmake.store.requests import Decoding, Failure, Request
from hosted_apis import (
    Anthropic,
    AnthropicWithoutSampling,
    Gemini,
    OpenAI,
    OpenAIReasoning,
    anthropic_error,
    gemini_error,
    openai_error,
    reply,
)
from stub_server import StubServer

KEY = "sk-proj-0123456789wxyz"
PER_DAY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}


def ask(server, count=1, options=(), chat=True, **settings):
    """Return the outcomes of the prompts q0, q1, ..., in that order."""
    decoding = Decoding(max_tokens=8, chat=chat, **settings)
    prompts = [f"q{n}" for n in range(count)]
    requests = [
        Request(
            prompt,
            list((json.dumps([{"role": "user", "content": prompt}]) if chat else prompt).encode()),
            decoding,
            seed=7 if decoding.temperature else None,
        )
        for prompt in prompts
    ]
    model = Weights.model_validate(server.model(max_retries=0, **dict(options)))
    with closing(ServerEngine(describe_served(model))) as engine:
        outcomes = {event.key: event for event in engine.run(requests) if event}
    return [outcomes[prompt] for prompt in prompts]


def last_settings(server):
    return {k: v for k, v in server.calls[-1][3].items() if k not in ("model", "messages")}


@pytest.mark.parametrize(
    ("api", "settings", "sent", "refusals"),
    [
        (Anthropic, {}, {"max_tokens": 8, "temperature": 0}, 0),
        (Gemini, {}, {"max_tokens": 8, "temperature": 0}, 0),
        (OpenAI, {"stop": ("x",)}, {"max_tokens": 8, "temperature": 0, "stop": ["x"]}, 0),
        (Anthropic, {"temperature": 0.7}, {"max_tokens": 8, "temperature": 0.7, "seed": 7}, 1),
        (
            Anthropic,
            {"temperature": 1, "top_p": 0.9},
            {"max_tokens": 8, "top_p": 0.9, "seed": 7},
            1,
        ),
        (AnthropicWithoutSampling, {"temperature": 1}, {"max_tokens": 8, "seed": 7}, 2),
        (Gemini, {"temperature": 0.7}, {"max_tokens": 8, "temperature": 0.7, "top_p": 1}, 1),
        (
            OpenAIReasoning,
            {"temperature": 1, "stop": ("x",)},
            {"max_completion_tokens": 8, "temperature": 1, "seed": 7},
            3,
        ),
    ],
)
def test_a_refusal_is_learnt_once_where_the_meaning_stays(api, settings, sent, refusals):
    with api(str.upper) as server:
        assert [each.text for each in ask(server, 3, **settings)] == ["Q0", "Q1", "Q2"]
    assert last_settings(server) == sent and len(server.calls) == 3 + refusals


def test_vllm_is_sent_every_setting_since_it_would_take_the_models_own():
    with StubServer(str) as server:
        server.listing = 200, {"data": [{"id": "served", "owned_by": "vllm"}]}
        ask(server)
    neutral = {"temperature": 0, "top_p": 1, "top_k": 0, "min_p": 0, "repetition_penalty": 1}
    assert neutral.items() <= last_settings(server).items()


@pytest.mark.parametrize(
    ("api", "stop"), [(OpenAI, (*"vwxy", "\n")), (Anthropic, ("\n",)), (Gemini, (*"uvwxy", "\n"))]
)
def test_stop_strings_that_a_server_refuses_are_applied_here(api, stop):
    with api(lambda _: "4\nmore") as server:
        (answer,) = ask(server, stop=stop)
    assert (answer.text, answer.stop, answer.finish_reason) == ("4", "\n", "stop")


@pytest.mark.parametrize(
    ("api", "settings", "words"),
    [
        (OpenAIReasoning, {}, "Only the default .* set `sampling.temperature` to 1"),
        (Anthropic, {"temperature": 0.7, "top_p": 0.9}, "cannot both .* `sampling.top_p` to 1"),
        (AnthropicWithoutSampling, {}, "deprecated .* set `sampling.temperature` to 1"),
        (Gemini, {"frequency_penalty": 1}, "Unknown name .* `sampling.frequency_penalty` to 0"),
        (Gemini, {"presence_penalty": 1}, "not enabled .* `sampling.presence_penalty` to 0"),
        (Gemini, {"options": {"extra_body": {"seed": 1}}}, "change `options.extra_body.seed`"),
        (OpenAI, {"chat": False}, "This is a chat model .* `mode: chat`"),
    ],
)
def test_a_refused_setting_that_matters_stops_the_model_and_is_named(api, settings, words):
    with api(str) as server, pytest.raises(EvalmakeError, match=words):
        ask(server, 20, **settings)
    assert len(server.calls) <= 3


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (openai_error(429, "Out of quota.", code="insufficient_quota"), "Out of quota. Add credit"),
        (anthropic_error(402, "Unpaid", "billing_error"), "402 Unpaid. Add credit"),
        (
            anthropic_error(429, "Capped", details={"error_code": "enforced_spend_limit_reached"}),
            "Capped. Add credit",
        ),
        (gemini_error(429, "Spent", "RESOURCE_EXHAUSTED", [PER_DAY]), "Spent. Add credit"),
        (anthropic_error(400, "Your credit balance is too low"), "too low. It does so whatever"),
        (openai_error(429, "Request too large on tokens per min"), "per min. It does so whatever"),
        (anthropic_error(529, "Overloaded"), "529 Overloaded. No other prompt gets one either"),
        (gemini_error(400, "API key not valid"), "400 API key not valid"),
        (openai_error(403, "Country, region, or territory not supported"), "403 Country"),
        (openai_error(403, "Your account was flagged"), "account was flagged"),
        (openai_error(400, "max_tokens is too large: 8"), "change `sampling.max_tokens`"),
        (gemini_error(400, "It has a maxOutputTokens value of 8"), "change `sampling.max_tokens`"),
        (openai_error(400, "temperature must be 0.6"), "must be 0.6.*`sampling.temperature`"),
        (
            openai_error(401, "Wrong key: sk-proj-****wxyz."),
            r"key: \[the key\]. Check `options.api",
        ),
    ],
)
def test_an_error_for_every_request_stops_the_model_in_the_servers_words(error, words, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    with StubServer(str, lambda *_: error) as server, pytest.raises(EvalmakeError, match=words):
        ask(server, 20, {"api_key_env": "LAB_KEY"}, temperature=1)
    assert len(server.calls) <= 2 and all("temperature" in call[3] for call in server.calls)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (openai_error(403, "Blocked by a firewall"), "403 Blocked by a firewall"),
        (openai_error(400, "max_tokens is too large for 4000 input tokens"), "4000 input tokens"),
        (gemini_error(429, "You exceeded your current quota"), "no answer in 1 tries"),
        (reply(), "no message"),
    ],
)
def test_an_error_for_some_prompts_fails_only_those(error, words):
    with StubServer(str, lambda prompt, _: error if prompt in ("q0", "q1") else None) as server:
        *failures, answer = ask(server, 3)
    assert all(isinstance(each, Failure) and words in each.error for each in failures)
    assert answer.text == "q2" and server.tries["q0"] == server.tries["q1"] == 1


@pytest.mark.parametrize(
    ("given", "text", "finish_reason"),
    [
        (reply("content_filter", content="It is"), "It is", "content_filter"),
        (reply("content_filter: PROHIBITED_CONTENT"), "", "content_filter"),
        (reply("RECITATION"), "", "content_filter"),
        (openai_error(400, "Your prompt was flagged", code="invalid_prompt"), "", "content_filter"),
        (anthropic_error(400, "Output blocked by content filtering policy"), "", "content_filter"),
        (reply(content=None, refusal="I cannot.\nSorry."), "I cannot.\nSorry.", "refusal"),
        (reply("refusal", content=""), "", "refusal"),
        (reply("length"), "", "length"),
        (openai_error(400, "max_tokens or model output limit was reached."), "", "length"),
        (reply(content=None), "", "stop"),
        (reply(content="a\ud83d b\U0001f600"), "a\ufffd b\U0001f600", "stop"),
        (reply("content_filter", content="4\nmore"), "4", "stop"),
    ],
)
def test_each_way_to_end_is_an_outcome_after_one_try(given, text, finish_reason):
    with StubServer(str, lambda prompt, _: given if prompt == "q0" else None) as server:
        (answer,) = ask(server, stop=("\n",))
    assert (answer.text, answer.finish_reason, server.tries["q0"]) == (text, finish_reason, 1)


@pytest.mark.parametrize(
    ("given", "graded"),
    [
        (reply(reasoning="7?", content="4"), "4"),
        (reply(reasoning="End with [/THINK]. 7?", content="4"), "4"),
        (reply(reasoning="7?", content="[THINK]6?[/THINK]4"), "4"),
        (reply("length", reasoning="7?"), None),
    ],
)
def test_a_reasoning_field_is_not_graded_under_the_users_own_tags(given, graded):
    with StubServer(str, lambda *_: given) as server:
        (answer,) = ask(server)
    assert "7?" in answer.text and after_reasoning(answer.text, "[THINK]", "[/THINK]") == graded


def test_geminis_wait_is_read_from_the_body():
    _, document = gemini_error(429, "Slow down", "RESOURCE_EXHAUSTED", [{"retryDelay": "17s"}])
    assert ErrorReply(429, json.dumps(document)).wait_s == 17


@pytest.mark.parametrize("setting", [{"presence_penalty": 1}, {"temperature": 1.5}])
def test_a_setting_that_anthropic_would_ignore_is_refused(setting):
    check_not_ignored(Decoding(**setting), "http://localhost/v1")
    with pytest.raises(EvalmakeError, match=f"`sampling.{next(iter(setting))}`"):
        check_not_ignored(Decoding(**setting), "https://api.anthropic.com/v1")


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", True),
        ("models/gemini-2.0-flash", "gemini-2.0-flash-001", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
    ],
)
def test_a_snapshot_is_the_model_that_was_asked_for(asked, answered, same):
    assert is_same_model(asked, answered) == same
