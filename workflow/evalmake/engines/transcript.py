"""From generated ids to a response's text. Every engine uses this, so all cut text alike."""

from collections.abc import Sequence
from typing import Any

from evalmake.engines.detokenizer import Detokenizer
from evalmake.store import token_logprobs
from evalmake.store.requests import Generation, Request, Unfinished


class Transcript:
    """Builds one response's text from its token ids, and ends it at a stop string."""

    def __init__(self, request: Request, tokenizer: Any, continues: bool = True) -> None:
        """`continues` is False for an encoder-decoder, whose answer does not follow a prompt."""
        self.request, self._decoding = request, request.decoding
        self.tokens: list[int] = []
        self.finish_reason: str | None = None
        self._text = self._stop = ""
        prompt = request.tokens if continues and not self._decoding.decoded_alone else []
        self._detokenizer = Detokenizer(tokenizer, prompt, self._decoding.keep_special_tokens)
        self._unread: list[int] = []  # With no stop string to look for, all are read at the end.
        self._searched = 0  # no stop string or tag ends before this
        self._answer_start = 0  # no stop string starts before this
        self._reasoning = self._decoding.reasoning_opened
        self._begun = request.begun or Unfinished(request.key, [])
        if self._begun.tokens:
            self.extend(self._begun.tokens)

    @classmethod
    def of_text(cls, request: Request, text: str, finish_reason: str) -> Generation:
        """Return the result for a response that came as whole text, without token ids."""
        transcript = cls(request, None)
        transcript._text, transcript.finish_reason = text, finish_reason
        transcript._search(may_stop=True)
        return transcript.result()

    def extend(self, tokens: Sequence[int]) -> bool:
        """Take more ids, and say whether the response is finished."""
        decoding = self._decoding
        early = max(decoding.min_tokens - len(self.tokens), 0)
        self.tokens += tokens
        ended = bool(tokens) and tokens[-1] in decoding.eos_ids
        body = tokens[:-1] if ended else tokens
        if ended or len(self.tokens) >= decoding.max_tokens:
            self.finish_reason = "stop" if ended else "length"
        if not decoding.stop:
            self._unread += body
            return self.finish_reason is not None
        if early:
            self._text += self._detokenizer.add(body[:early])
            self._search(may_stop=False)
        self._text += self._detokenizer.add(body[early:])
        self._search(may_stop=True)
        return self.finish_reason is not None

    def result(self, logprobs: dict[str, str] | None = None) -> Generation:
        """Return the finished response. `logprobs` are those of the tokens that are new."""
        if not self._stop:
            self._text += self._detokenizer.add(self._unread) + self._detokenizer.rest()
            self._unread = []
            self._search(may_stop=len(self.tokens) > self._decoding.min_tokens)
        reason = self.finish_reason or "stop"  # Structured output can end a response too.
        stop, logprobs = self._stop or None, token_logprobs.joined(self._begun.logprobs, logprobs)
        return Generation(self.request.key, self._text, self.tokens, reason, stop, logprobs)

    def unfinished(self, new_tokens: Sequence[int], logprobs: dict[str, str] | None) -> Unfinished:
        """Return the response so far, from the tokens that this engine has added to it.

        The last is left out. It may be one that ends the response, and none can follow that.
        """
        begun, kept = self._begun, max(len(new_tokens) - 1, 0)
        logprobs = token_logprobs.joined(begun.logprobs, token_logprobs.between(logprobs, 0, kept))
        return Unfinished(begun.key, [*begun.tokens, *new_tokens[:kept]], logprobs, begun.retries)

    def _search(self, may_stop: bool) -> None:
        """Go through the new text's tags and stop strings, in the order in which they end."""
        opening, closing = self._decoding.reasoning_tags or ("", "")
        while True:
            stops = self._decoding.stop if may_stop else ()
            marks = [closing] if self._reasoning else [opening, *stops]
            found = [
                (at + len(mark), at, mark)
                for mark in filter(None, marks)
                if (at := self._find(mark)) >= 0
            ]
            if not found:
                self._searched = len(self._text)
                return
            end, at, mark = min(found)
            if self._reasoning or mark == opening:
                self._reasoning = not self._reasoning
                self._searched = self._answer_start = end
            elif self._answer_start and not self._text[self._answer_start : end].strip():
                self._searched = end  # Blank lines after the reasoning do not end the answer.
            else:
                self._text, self._stop, self.finish_reason = self._text[:at], mark, "stop"
                return

    def _find(self, mark: str) -> int:
        return self._text.find(mark, max(self._searched - len(mark) + 1, self._answer_start))
