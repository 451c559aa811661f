"""Make a request's answer, or its beginning, from one that is stored under another `max_tokens`.

A limit only says where an answer is cut off. So a longer answer is cut, one that ended is kept, and
one that was cut off is continued. Keeping those that ended while drawing the others afresh would
favour short answers, so where an answer cannot be continued, none is kept.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalmake.engines.registry import engine_info
from evalmake.engines.transcript import Transcript
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.store import token_logprobs
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.store.keys import packed, request_key, tokens_digest
from evalmake.store.limits import Limit, Limits
from evalmake.store.parts import Parts
from evalmake.store.requests import Decoding, Generation, Request, Unfinished, result_of


@dataclass(frozen=True, slots=True)
class Reused:
    answer: Generation | Unfinished
    made_by: dict[str, Any]


def why_not_cut(model: ResolvedModel, decoding: Decoding) -> str | None:
    """Return why a shorter limit would not simply give the start of a longer answer, or None."""
    if decoding.beams > 1:
        return "beam search chooses its answer by the limit"
    if not engine_info(model.engine).why_not_continue:
        return "a server gives no tokens" if model.served else "the engine cannot reuse tokens"
    return None


def why_not_continue(model: ResolvedModel, decoding: Decoding) -> str | None:
    """Return why an engine cannot go on from half an answer, or None if it can."""
    check = engine_info(model.engine).why_not_continue
    return why_not_cut(model, decoding) or (check(decoding) if check else None)


class OtherLimits:
    """Finds what one model has answered to the same requests under other limits.

    `passed_over` counts, by reason, the requests that have such an answer and cannot use it.
    Without `writes`, the limits that it is told of are not noted in the store.
    """

    def __init__(self, store: Store, model: ResolvedModel, salt: str, writes: bool = True) -> None:
        self._store, self._model, self._salt = store, model, salt
        self._identity = model.identity
        self.limits = Limits(store, self._identity, salt, writes)
        self._parts = Parts(store, self._identity)
        self.passed_over: Counter[str] = Counter()

    def remember(self, decoding: Decoding, prompt_length: int) -> None:
        """Note a request's limit, in the form that holds for the other prompts of its task."""
        if decoding.start is None:
            total = prompt_length + decoding.max_tokens
            fills_context = total == self._model.context
            self.limits.add(
                decoding, Limit(total, True) if fills_context else Limit(decoding.max_tokens)
            )

    def other_keys(self, request: Request) -> list[str]:
        """Return the keys whose answers could stand in for this request's, if it were forgotten."""
        if why_not_cut(self._model, request.decoding):
            return []
        return [key for key in self._keys(request).values() if key != request.key]

    def find(self, requests: Sequence[Request]) -> dict[str, Reused]:
        """Return what can be made for each of these requests, none of which has a record."""
        related = {request.key: self._keys(request) for request in requests}
        keys = [key for own in related.values() for key in own.values()]
        if not keys:
            return {}
        stored = {key: Reused(s.answer, s.made_by) for key, s in self._parts.find(keys).items()}
        positions = self._index.find(np.array(keys, KEY))
        for record in self._index.records(positions[positions >= 0]):
            answer = result_of(record)
            assert isinstance(answer, Generation)
            stored[answer.key] = Reused(answer, record["made_by"])
        found = {}
        for request in requests:
            # By the highest limit, and not by how the answers went, which would bias the choice.
            limit = max((n for n, key in related[request.key].items() if key in stored), default=0)
            if limit and limit != request.decoding.max_tokens:
                source = stored[related[request.key][limit]]
                if adapted := self._adapted(source.answer, limit, request):
                    found[request.key] = replace(source, answer=adapted)
        return found

    def _keys(self, request: Request) -> dict[int, str]:
        """Return the request's key under each known limit, or nothing if there is only its own."""
        decoding = request.decoding
        limits = {limit.max_tokens(len(request.tokens)) for limit in self.limits.of(decoding)}
        limits = {limit for limit in limits if limit > 0} | {decoding.max_tokens}
        if len(limits) == 1 or decoding.start is not None:
            return {}
        prompt = self._salt, self._identity, tokens_digest(packed(request.tokens))
        return {
            limit: request_key(*prompt, replace(decoding, max_tokens=limit), request.seed)
            for limit in limits
        }

    def _adapted(
        self, answer: Generation | Unfinished, its_limit: int, request: Request
    ) -> Generation | Unfinished | None:
        decoding = request.decoding
        obstacle = why_not_continue(self._model, decoding)
        # Under `deterministic`, an answer that starts again goes the same way, so it has no bias.
        is_biased = obstacle and its_limit < decoding.max_tokens and not self._model.deterministic
        if is_biased or why_not_cut(self._model, decoding):
            self.passed_over[str(obstacle)] += 1
            return None
        has_ended = isinstance(answer, Generation) and answer.finish_reason != "length"
        if has_ended and len(answer.tokens) <= decoding.max_tokens:
            return replace(answer, key=request.key)
        if len(answer.tokens) >= decoding.max_tokens:
            return self._cut(answer, request)
        if obstacle:
            self.passed_over[obstacle] += 1
            return None
        return Unfinished(request.key, answer.tokens, answer.logprobs, answer.retries or 0)

    def _cut(self, answer: Generation | Unfinished, request: Request) -> Generation | Unfinished:
        limit, retries = request.decoding.max_tokens, answer.retries or 0
        transcript = Transcript(request, self._tokenizer, not self._model.encoder_decoder)
        transcript.extend(answer.tokens[:limit])
        cut = transcript.result()
        if not cut.text.strip() and retries < request.decoding.retry_empty:
            return Unfinished(request.key, [], None, retries + 1)
        logprobs = token_logprobs.between(answer.logprobs, 0, limit)
        return replace(cut, logprobs=logprobs, retries=retries or None)

    @cached_property
    def _index(self) -> Index:
        return Index(self._store, self._identity)

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self._model)
