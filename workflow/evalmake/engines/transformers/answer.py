"""One answer while it is being generated."""

from random import Random
from typing import Any

from evalmake.engines.transcript import Transcript
from evalmake.store import token_logprobs
from evalmake.store.requests import Generation, Unfinished


class Answer:
    """An answer's text so far, its random generator, and its new tokens' log-probabilities."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript, self.random = transcript, Random(transcript.request.seed)
        self.logprobs: list[tuple[Any, Any, Any]] = []
        for _ in transcript.tokens:  # Each token that it begins with took one draw.
            self.random.random()

    def result(self) -> Generation:
        return self.transcript.result(self._packed_logprobs())

    def unfinished(self) -> Unfinished:
        new_tokens = self.transcript.tokens[len(self.transcript.request.begun_tokens) :]
        return self.transcript.unfinished(new_tokens, self._packed_logprobs())

    def _packed_logprobs(self) -> dict[str, str] | None:
        return token_logprobs.pack(*zip(*self.logprobs, strict=True)) if self.logprobs else None
