"""Generation requests as calls to vLLM."""

import json
from array import array
from dataclasses import replace
from typing import Any

import numpy as np
from vllm import SamplingParams
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams

from evalmake.engines.beams import BeamSearch
from evalmake.engines.transcript import Transcript
from evalmake.engines.vllm.calls import ONE_STEP, Call
from evalmake.store import token_logprobs
from evalmake.store.requests import Event, FirstToken, Request


class Generate(Call):
    def __init__(self, request: Request, tokenizer: Any) -> None:
        self.requests, self.tokens = [request], request.tokens
        self._transcript = Transcript(request, tokenizer)
        # A position has the token that was drawn, and then as many as any in the batch asked for.
        self._width = 1 + (request.decoding.logprobs or 0)
        self._ids, self._logprobs = array("i"), array("f")
        if request.decoding.logprobs is not None:
            self.on_logprobs = self._keep

    def params(self) -> Any:
        request = self.requests[0]
        decoding = request.decoding
        # vLLM would stop inside the reasoning, so there the transcript watches every token.
        watched = decoding.reasoning_tags is not None
        stop = [] if watched else list(decoding.stop)
        stepwise = watched or request.streamed
        structure = json.loads(decoding.structured_outputs or "{}")
        return SamplingParams(
            max_tokens=decoding.max_tokens,
            min_tokens=decoding.min_tokens,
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
        is_first = request.streamed and not self._transcript.tokens
        events: list[Event] = [FirstToken(request.key)] if is_first else []
        self.over = self._transcript.extend(list(completion.token_ids)) or output.finished
        if not self.over:
            return events
        if completion.finish_reason == "length":
            self._transcript.finish_reason = self._transcript.finish_reason or "length"
        result = self._transcript.result()
        if request.decoding.logprobs is not None:
            shape = len(result.tokens), self._width
            ids, values = np.reshape(self._ids, shape), np.reshape(self._logprobs, shape)
            packed = token_logprobs.pack(values[:, 0], ids[:, 1:], values[:, 1:])
            result = replace(result, logprobs=packed)
        return [*events, result]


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


def generation_call(request: Request, tokenizer: Any) -> Call:
    if request.decoding.beams == 1:
        return Generate(request, tokenizer)
    return BeamStep(Transcript(request, tokenizer), BeamSearch(request.decoding), {}, 0)
