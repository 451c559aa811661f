"""Tokenise and truncate an lm-eval task's requests for one model, as its `hf` back end does."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.errors import EvalmakeError
from evalmake.store.requests import Decoding
from evalmake.system.tables import Row
from evalmake.tasks.lm_eval.generation import check_enough_samples, overridden
from evalmake.tasks.requests import Asked, Messages, Requests, Stated

_PLACEHOLDER = re.compile("\0chat:(.*?)\0")
_TAIL_CHARACTERS = 120
_TAIL_TOKENS = 4


def form_name(chats: bool, system: str | None) -> str:
    """Return the key of an item's requests for a model that chats or not, with its own `system`."""
    return json.dumps([chats, system])


def placeholder(messages: Messages, add_generation_prompt: bool = True) -> str:
    """Stand in for a chat template, so that documents are built once for all models."""
    return f"\0chat:{json.dumps(messages)}\0"


def messages_in(text: str) -> Messages:
    """Return the messages of a placeholder, or any other text as one message of the user's."""
    found = _PLACEHOLDER.fullmatch(text)
    return list(json.loads(found[1])) if found else [{"role": "user", "content": text}]


def messages_of(item: Row, mode: str, system: str | None) -> Messages:
    """Return the messages of an item's first request, for a model with this mode and `system`."""
    first, *_ = json.loads(item["for_requests"])[form_name(mode != "completion", system)]
    return _in_mode(messages_in(first["text"]), mode)


def _in_mode(messages: Messages, mode: str) -> Messages:
    """Return the messages. In the mode `qa`, the system's text begins the user's first."""
    first, *rest = messages
    if mode == "qa" and first["role"] == "system":
        return [rest[0] | {"content": f"{first['content']}\n\n{rest[0]['content']}"}, *rest[1:]]
    return messages


class LmEvalRequests(Requests):
    def stated(self, items: Sequence[Row], asked: Asked) -> list[list[Stated]]:
        form = form_name(self.mode != "completion", asked.system)
        asks = [json.loads(item["for_requests"])[form] for item in items]
        for own in asks:
            for earlier, ask in pairwise(own):
                ask.setdefault("text", earlier["text"])
        maker = _Maker(asked, self.mode, [ask for own in asks for ask in own])
        return [
            [each for part, ask in enumerate(own) for each in maker.requests(item["id"], part, ask)]
            for item, own in zip(items, asks, strict=True)
        ]

    def decoding(self, decoding: Decoding, tokenizer: Any) -> Decoding:
        """End at a special token that is a stop string, and decode answers without the prompt."""
        if tokenizer is None:
            return decoding
        added = tokenizer.added_tokens_decoder.items()
        ends = {id_ for id_, token in added if token.special and token.content in decoding.stop}
        # SentencePiece drops the space before a text's first word. For others nothing changes.
        *before, last = tokenizer.encode("a a", add_special_tokens=False)
        drops_space = tokenizer.decode(before) + tokenizer.decode([last]) == "aa"
        eos_ids = tuple(sorted({*decoding.eos_ids, *ends}))
        return replace(decoding, eos_ids=eos_ids, decoded_alone=drops_space)


class _Maker:
    """Makes the requests of many asks. It tokenises their texts at once, which uses every core."""

    def __init__(self, asked: Asked, mode: str, asks: list[Row]) -> None:
        self._asked, self._mode, self._tokenizer = asked, mode, asked.tokenizer
        self._texts = {text: self._templated(text) for text in {ask["text"] for ask in asks}}
        if not self._tokenizer and any(ask["type"] != "generate_until" for ask in asks):
            raise EvalmakeError("this task needs likelihoods, and so the weights, not a server")
        self._ids: dict[str, list[int]] = {}
        self._samplings: dict[str, tuple[Sampling, int | None]] = {}
        wanted = set()
        for ask in asks:
            text = self._texts[ask["text"]]
            if ask["type"] == "loglikelihood":
                context, continuation = _split(text, ask["continuation"])
                tail = context[-_TAIL_CHARACTERS:]
                wanted |= {context, tail, tail + continuation}
            else:
                wanted.add(text)
        self._encode(wanted)

    def _templated(self, text: str) -> str:
        if self._mode == "completion":
            return text
        if not (self._tokenizer or _PLACEHOLDER.fullmatch(text)):
            # A task's own class may build a prompt without the template. A server needs messages.
            if _PLACEHOLDER.search(text):
                raise EvalmakeError(
                    "this task adds text around the chat template, which a server cannot take. "
                    "Set `mode: completion`"
                )
            return self._asked.chat(messages_in(text))
        return _PLACEHOLDER.sub(
            lambda at: self._asked.chat(_in_mode(json.loads(at[1]), self._mode)), text
        )

    @cached_property
    def _prefix(self) -> int:
        """Return the token that precedes a text with no context."""
        bos = self._tokenizer.bos_token_id
        return int(self._tokenizer.eos_token_id if bos is None else bos)

    def _encode(self, texts: set[str]) -> None:
        if not self._tokenizer:  # A server is sent the bytes.
            self._ids |= {text: list(text.encode()) for text in texts}
            return
        # A chat template, for one, may have written the first token already.
        prefix = self._tokenizer.decode(self._prefix)
        for adds_special in (False, True):
            if own := [text for text in texts if text.startswith(prefix) != adds_special]:
                options = {"return_attention_mask": False, "verbose": False}
                encoded = self._tokenizer(own, add_special_tokens=adds_special, **options)
                self._ids |= zip(own, encoded["input_ids"], strict=True)

    def requests(self, item: str, part: int, ask: Row) -> Iterator[Stated]:
        text = self._texts[ask["text"]]
        if ask["type"] == "generate_until":
            yield self._generation(item, part, text, ask)
        elif ask["type"] == "loglikelihood":
            yield self._likelihood(item, part, text, ask["continuation"])
        else:
            yield from self._windows(item, part, text)

    def _likelihood(self, item: str, part: int, text: str, continuation: str) -> Stated:
        context, ending = self._pair(text, continuation)
        if not ending:
            raise EvalmakeError(f"item {item}: the continuation {continuation!r} has no token")
        model = self._asked.model
        room = (
            model.context if model.encoder_decoder else self._asked.longest_likelihood - len(ending)
        )
        if room < 1:
            raise EvalmakeError(f"item {item}: its continuation is longer than the model's context")
        kept = self._fitted(context, room)
        return Stated(part, text, kept + ending, len(kept) < len(context), start=len(kept))

    def _pair(self, text: str, continuation: str) -> tuple[list[int], list[int]]:
        """Return the context's ids, and those that follow them when the two texts are joined."""
        context, continuation = _split(text, continuation)
        if not text or self._asked.model.encoder_decoder:
            ending = self._tokenizer.encode(continuation, add_special_tokens=False)
            if text:
                return self._ids[context], ending
            return [self._prefix], ending[1:] if ending[:1] == [self._prefix] else ending
        # The context's last words stand in for all of it, if they tokenise as they did in it.
        ids, tail = self._ids[context], context[-_TAIL_CHARACTERS:]
        alone = self._ids[tail]
        is_alike = len(alone) > 2 * _TAIL_TOKENS and alone[-_TAIL_TOKENS:] == ids[-_TAIL_TOKENS:]
        if tail != context and not is_alike:
            tail = context
            self._encode({tail + continuation})
        return ids or [self._prefix], self._ids[tail + continuation][len(self._ids[tail]) :]

    def _windows(self, item: str, part: int, text: str) -> Iterator[Stated]:
        """Score every token once. The last window reaches back to be full."""
        if self._asked.model.encoder_decoder:
            raise EvalmakeError("perplexity is not defined for an encoder-decoder model")
        tokens, window = [self._prefix, *self._ids[text]], self._asked.longest_likelihood - 1
        if len(tokens) == 1:
            raise EvalmakeError(f"item {item} has no text to score")
        for first in range(1, len(tokens), window):
            end = min(first + window, len(tokens))
            begin = max(end - window - 1, 0)
            yield Stated(part, text if first == 1 else "", tokens[begin:end], start=first - begin)

    def _generation(self, item: str, part: int, text: str, ask: Row) -> Stated:
        model, ids = self._asked.model, self._ids[text] or [self._prefix]
        if (given := json.dumps(ask["sampling"])) not in self._samplings:
            self._samplings[given] = overridden(ask["sampling"], self._asked)
        sampling, longest = self._samplings[given]
        if sampling.temperature:  # The model's own `sampling` may have lowered `n`.
            check_enough_samples("this task", sampling.n, ask.get("fewest", 1))
        if not self._tokenizer:
            return Stated(part, text, ids, sampling=sampling)
        room = model.context - (0 if model.encoder_decoder else sampling.max_tokens or 0)
        if room < 1:
            raise EvalmakeError(
                f"item {item} may generate {sampling.max_tokens:,} tokens, and the model's "
                f"context is {model.context:,}. Lower `sampling.max_tokens`"
            )
        kept = self._fitted(ids, room)
        if longest:
            budget = max(min(longest, model.context) - len(kept), 1)
            sampling = sampling.model_copy(update={"max_tokens": budget})
        return Stated(part, text, kept, len(kept) < len(ids), sampling=sampling)

    def _fitted(self, ids: list[int], room: int) -> list[int]:
        return ids[-min(room, self._asked.longest_prompt or room) :]


def _split(context: str, continuation: str) -> tuple[str, str]:
    """Move the white space at the end of a context to its continuation."""
    bare = context.rstrip()
    return bare, context[len(bare) :] + continuation
