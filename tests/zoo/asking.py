"""Ask a model as the workflow does, and check its answers against plain transformers."""

import json
from dataclasses import replace

import torch

from driven_engine import SMALL
from evalmake.api.arguments import describe
from evalmake.config.experiment import SharedSettings
from evalmake.config.models import Model
from evalmake.engines.interface import Workload
from evalmake.engines.runner import run_without_store
from evalmake.models.tokenizer import load_tokenizer
from evalmake.stages.render.renderer import Renderer
from evalmake.stages.render.settings import CellSettings
from evalmake.store.requests import Generation, Likelihood, Request, parse_decoding

QUESTIONS = ["What is the answer? It is one of 1, 2, 3, 4, 5, 6, 7, 8 and 9.", "Yes or no?"]
CHOICES = ["A", "B", "The answer is no"]
WORKLOAD = Workload(1000, seconds=10, scores_spans=True)  # so long that a GPU gets CUDA graphs
OPTIONS = SMALL | {"max_num_seqs": 16}
# How far one token's log-probability may be from that of plain transformers in float32.
ROUNDING = {"float32": 2e-3, "bfloat16": 0.1, "float8": 0.4}


# What a family needs of vLLM where FlashInfer or FlashAttention 4 is not installed.
_PORTABLE_KERNELS = {
    "qwen3.5": {"gdn_prefill_backend": "triton"},
    "gemma4": {"attention_backend": "TRITON_ATTN"},
}


def options_of(name, engine):
    on_gpu = engine == "vllm" and torch.cuda.is_available()
    return OPTIONS | _PORTABLE_KERNELS.get(name, {}) if on_gpu else OPTIONS


def resolved(folder, engine, dtype="float32", options=OPTIONS, **settings):
    model = Model(path=str(folder), engine=engine, dtype=dtype, options=options, **settings)
    return describe(model, SharedSettings())[0]


def item(messages):
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    unused = dict.fromkeys(["system", "prefix", "continuation"]) | {"shots": [], "fields": "{}"}
    return unused | {
        "id": "1",
        "messages": json.dumps(messages),
        "choices": CHOICES,
        "targets": ["A"],
    }


def requests_of(model, questions=QUESTIONS, tokenizer=None):
    """Return generations and likelihoods, of raw text and of chats."""
    tokenizer, requests = tokenizer or load_tokenizer(model), []
    for mode in ("completion", "chat"):
        for kind in ("generate", "likelihood"):
            settings = CellSettings(mode=mode, kind=kind, sampling={"max_tokens": 6})
            for row in Renderer(model, tokenizer, settings, []).rows(list(map(item, questions))):
                tokens, decoding = row["tokens"].tolist(), parse_decoding(row["decoding"])
                requests.append(Request(str(len(requests)), tokens, decoding))
    return [replace(request, adapter=model.folders.adapter) for request in requests]


def answers(engine, requests):
    outcomes = {event.key: event for event in run_without_store(engine, requests) if event}
    return [outcomes[request.key] for request in requests]


def errors(network, requests, results):
    """Return how far each result is from the network's, in log-probability for each token.

    For a generation that is the most by which any of its tokens fell short of the likeliest.
    """
    found = []
    for request, result in zip(requests, results, strict=True):
        assert isinstance(result, Generation | Likelihood), result
        if isinstance(result, Generation):
            is_full = len(result.tokens) == request.decoding.max_tokens
            assert is_full or result.tokens[-1] in request.decoding.eos_ids
            ids, start = request.tokens + result.tokens, len(request.tokens)
        else:
            ids, start = request.tokens, request.decoding.start
        with torch.inference_mode():
            logits = network(input_ids=torch.tensor([ids[:-1]]), use_cache=False).logits[0]
        rows = logits[start - 1 :].log_softmax(dim=-1)
        own = rows[range(len(rows)), ids[start:]]
        if isinstance(result, Generation):
            found.append(float((rows.amax(dim=-1) - own).max()))
        else:
            found.append(abs(float(own.sum()) - result.logprob) / len(own))
    return found


def assert_like(network, dtype, requests, results, unlike=None):
    """Check that these are a network's results, and that the network `unlike` would not pass."""
    error = max(errors(network, requests, results))
    assert error < ROUNDING[dtype], f"off by {error}"
    if unlike:
        error = max(errors(unlike, requests, results))
        assert error > 2 * ROUNDING[dtype], f"the other is off by only {error}"


def assert_answers_like(network, engine, model, requests, unlike=None):
    assert_like(network, model.dtype, requests, answers(engine, requests), unlike)
