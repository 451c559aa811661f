"""Generation requests as calls to vLLM."""

import json
from array import array
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from vllm import SamplingParams
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams

from evalmake.engines.beams import BeamSearch
from evalmake.engines.detokenizer import BROKEN, LONGEST_CHARACTER
from evalmake.engines.transcript import Transcript
from evalmake.engines.vllm.calls import ONE_STEP, Call
from evalmake.store import token_logprobs
from evalmake.store.keys import continuation_seed
from evalmake.store.requests import Event, FirstToken, Request, Unfinished


class Generate(Call):
    def __init__(self, request: Request, tokenizer: Any) -> None:
        self.requests, self._begun = [request], len(request.begun_tokens)
        self.tokens = request.tokens + request.begun_tokens if self._begun else request.tokens
        self._transcript = Transcript(request, tokenizer)
        self._watched = bool(request.decoding.stop) and _would_stop_wrongly(request, tokenizer)
        # A position has the token that was drawn, and then as many as any in the batch asked for.
        self._width = 1 + (request.decoding.logprobs or 0)
        self._ids, self._logprobs = array("i"), array("f")
        if request.decoding.logprobs is not None:
            self.on_logprobs = self._keep

    def params(self) -> Any:
        request = self.requests[0]
        decoding = request.decoding
        stop = [] if self._watched else list(decoding.stop)
        stepwise = self._watched or request.streamed
        structure = json.loads(decoding.structured_outputs or "{}")
        return SamplingParams(
            max_tokens=decoding.max_tokens - self._begun,
            min_tokens=max(decoding.min_tokens - self._begun, 0),
            # A grammar ends by the tokenizer's EOS, which is among the ids in any case.
            ignore_eos=not structure,
            stop_token_ids=list(decoding.eos_ids),
            stop=stop,
            detokenize=bool(stop),
            temperature=decoding.temperature,
            top_p=decoding.top_p,
            top_k=decoding.top_k,
            min_p=decoding.min_p,
            repetition_penalty=decoding.repetition_penalty,
            presence_penalty=decoding.presence_penalty,
            frequency_penalty=decoding.frequency_penalty,
            logit_bias=dict(decoding.logit_bias) or None,
            seed=request.seed,
            skip_special_tokens=not decoding.keep_special_tokens,
            spaces_between_special_tokens=False,
            structured_outputs=StructuredOutputsParams(**structure) if structure else None,
            output_kind=RequestOutputKind.DELTA if stepwise else RequestOutputKind.FINAL_ONLY,
            logprobs=decoding.logprobs,
            flat_logprobs=True,
            skip_clone=True,
        )

    def _keep(self, ids: Any, logprobs: Any) -> None:
        self._ids.frombytes(ids[:, : self._width].astype("i4").tobytes())
        self._logprobs.frombytes(logprobs[:, : self._width].astype("f4").tobytes())

    def take(self, output: Any) -> list[Event]:
        completion, (request,) = output.outputs[0], self.requests
        is_first = request.streamed and len(self._transcript.tokens) == self._begun
        events: list[Event] = [FirstToken(request.key)] if is_first else []
        self.over = self._transcript.extend(list(completion.token_ids)) or output.finished
        if not self.over:
            return events
        if completion.finish_reason == "length":
            self._transcript.finish_reason = self._transcript.finish_reason or "length"
        return [*events, self._transcript.result(self._packed_logprobs())]

    def unfinished(self, generated: Sequence[int]) -> Unfinished:
        """Return the answer so far. A watched one has only the tokens that it has looked at."""
        new_tokens = self._transcript.tokens[self._begun :] if self._watched else generated
        return self._transcript.unfinished(new_tokens, self._packed_logprobs())

    def _packed_logprobs(self) -> dict[str, str] | None:
        if not self._logprobs:
            return None
        ids, values = (np.array(a).reshape(-1, self._width) for a in (self._ids, self._logprobs))
        return token_logprobs.pack(values[:, 0], ids[:, 1:], values[:, 1:])


def _would_stop_wrongly(request: Request, tokenizer: Any) -> bool:
    """Return whether vLLM cannot be left to find the stop strings.

    It would stop inside the reasoning, and miss a stop string that began in the stored tokens.
    It sees the first space of an answer that is `decoded_alone`, and so has none. After a prompt
    whose last character is broken, it searches the whole prompt too.
    """
    decoding = request.decoding
    if decoding.reasoning_tags or request.begun_tokens:
        return True
    if decoding.decoded_alone and any(stop.startswith(" ") for stop in decoding.stop):
        return True
    skip = not decoding.keep_special_tokens
    ending = tokenizer.decode(request.tokens[-2 * LONGEST_CHARACTER :], skip_special_tokens=skip)
    return not ending or ending.endswith(BROKEN)


class BeamStep(Call):
    """The likeliest tokens after one beam. The last of a step's calls starts the next step."""

    def __init__(self, row: Transcript, search: BeamSearch, found: dict[int, Any], beam: int):
        self.requests, self.tokens = [row.request], row.request.tokens + search.beams[beam].tokens
        self._row, self._search, self._found, self._beam = row, search, found, beam

    def params(self) -> Any:
        return SamplingParams(logprobs=self._row.request.decoding.top_needed, **ONE_STEP)

    def take(self, output: Any) -> list[Event | Call]:
        row, search, found = self._row, self._search, self._found
        found[self._beam] = [(t, p.logprob) for t, p in output.outputs[0].logprobs[0].items()]
        if len(found) < len(search.beams):
            return []
        is_first = row.request.streamed and not search.beams[0].tokens
        events: list[Event | Call] = [FirstToken(row.request.key)] if is_first else []
        search.advance([found[beam] for beam in range(len(found))])
        if not search.beams:
            row.extend(search.best)
            return [*events, row.result()]
        shared: dict[int, Any] = {}
        return events + [BeamStep(row, search, shared, beam) for beam in range(len(search.beams))]


def for_serial_draws(request: Request, deterministic: bool) -> Request:
    """Fit a begun answer to a vLLM that takes each draw in turn from the seed's generator.

    The same seed would repeat the first tokens' draws, so the rest gets another. Only starting
    again gives the very tokens of an undisturbed run.
    """
    begun = request.begun
    if not (begun and begun.tokens and request.decoding.temperature) or request.seed is None:
        return request
    if deterministic:
        return from_the_start(request)
    return replace(request, seed=continuation_seed(request.seed, len(begun.tokens)))


def from_the_start(request: Request) -> Request:
    """Drop the tokens that an answer has so far, and keep its count of empty draws."""
    retries = request.begun.retries if request.begun else 0
    return replace(request, begun=Unfinished(request.key, [], retries=retries))


def generation_call(request: Request, tokenizer: Any) -> Call:
    if request.decoding.beams == 1:
        return Generate(request, tokenizer)
    return BeamStep(Transcript(request, tokenizer), BeamSearch(request.decoding), {}, 0)
