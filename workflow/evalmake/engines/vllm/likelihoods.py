"""Likelihood requests as calls to vLLM, by the cheapest way that its version has."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vllm import SamplingParams

from evalmake.engines.scoring import continuation_of, likelihood
from evalmake.engines.vllm import compat
from evalmake.engines.vllm.arguments import MAX_TOKEN_IDS
from evalmake.engines.vllm.calls import ONE_STEP, Call
from evalmake.engines.vllm.declaration import ENGINE
from evalmake.models.resolved import ResolvedModel
from evalmake.store.requests import Failure, Request, Result

_PROBE_S = 2.5e-4  # for a call that the prefix cache serves: see docs/engine-settings.md


@dataclass(slots=True)
class _Sum:
    """A likelihood that is gathered one token at a time."""

    request: Request
    left: int
    logprob: float = 0.0
    greedy: bool = True


class Probe(Call):
    """The log-probabilities of a few candidates for the token after one prompt."""

    def __init__(self, tokens: list[int], candidates: list[tuple[int, _Sum]]) -> None:
        self.requests, self.tokens = [total.request for _, total in candidates], tokens
        self._candidates = candidates

    def params(self) -> Any:
        ids = sorted({token for token, _ in self._candidates})
        return SamplingParams(logprobs=len(ids), logprob_token_ids=ids, **ONE_STEP)

    def take(self, output: Any) -> list[Result | Failure]:
        completion, done = output.outputs[0], []
        for token, total in self._candidates:
            total.logprob += completion.logprobs[0][token].logprob
            total.greedy &= completion.token_ids[0] == token
            total.left -= 1
            if not total.left:
                done.append(likelihood(total.request.key, total.logprob, total.greedy))
        return list(done)


class Span(Call):
    """The log-probability of a whole continuation, from one pass over it."""

    def __init__(self, request: Request) -> None:
        self.requests, self.tokens = [request], request.tokens
        self._start = request.decoding.start or 1

    def params(self) -> Any:
        extra = compat.span_arguments(self._start)
        return SamplingParams(prompt_logprobs=0, flat_logprobs=True, **extra, **ONE_STEP)

    def take(self, output: Any) -> list[Result | Failure]:
        positions = range(self._start, len(self.tokens))
        own = [output.prompt_logprobs[at][self.tokens[at]] for at in positions]
        logprob, greedy = sum(p.logprob for p in own), all(p.rank == 1 for p in own)
        return [likelihood(self.requests[0].key, logprob, greedy)]


def probe_cost(model: ResolvedModel, prefix_cache: bool) -> float:
    """Return how many prompt tokens take as long as one probe. A large model's are dearer."""
    if not prefix_cache or compat.scores_from_an_offset():
        return math.inf
    return _PROBE_S / ENGINE.speed.token_seconds(model.parameters / model.gpus)[0]


def likelihood_calls(siblings: list[Request], tokens_per_probe: float) -> Iterator[Call]:
    """Yield calls for requests that share a context. Single-token choices need one between them.

    Older vLLM skips the prefix cache for a span, so there a short continuation of a long
    context is probed token by token.
    """
    start = siblings[0].decoding.start or 1
    probes: dict[tuple[int, ...], list[tuple[int, _Sum]]] = defaultdict(list)
    for request in siblings:
        ending = continuation_of(request)
        if len(ending) > 1 and len(ending) * tokens_per_probe >= start:
            yield Span(request)
            continue
        total = _Sum(request, len(ending))
        for at, token in enumerate(ending):
            probes[tuple(ending[:at])].append((token, total))
    for before, candidates in probes.items():
        for at in range(0, len(candidates), MAX_TOKEN_IDS):
            yield Probe([*siblings[0].tokens[:start], *before], candidates[at : at + MAX_TOKEN_IDS])
