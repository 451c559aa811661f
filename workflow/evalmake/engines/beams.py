"""Beam search over one request, as `transformers.generate` does it. An engine gives the scores."""

from collections.abc import Sequence
from typing import NamedTuple

from evalmake.store.requests import Decoding

Candidates = Sequence[tuple[int, float]]  # a beam's likeliest next tokens, with log-probabilities


class Beam(NamedTuple):
    score: float
    tokens: list[int]
    parent: int = 0  # its place among the beams of the step before


class BeamSearch:
    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        self.beams = [Beam(0.0, [])]  # to be extended; none once the search is over
        self._finished: list[Beam] = []

    @property
    def best(self) -> list[int]:
        return self._finished[0].tokens

    def advance(self, candidates: Sequence[Candidates]) -> None:
        """Extend the beams by one token, given each one's `Decoding.top_needed` likeliest."""
        decoding, width = self._decoding, self._decoding.beams
        length = len(self.beams[0].tokens) + 1
        banned = decoding.eos_ids if length <= decoding.min_tokens else ()
        ranked = sorted(
            (-(beam.score + logprob), parent, token)
            for parent, (beam, own) in enumerate(zip(self.beams, candidates, strict=True))
            for token, logprob in own
            if token not in banned
        )
        scale = length**decoding.length_penalty
        unfinished = []
        for rank, (loss, parent, token) in enumerate(ranked):
            tokens = [*self.beams[parent].tokens, token]
            if token not in decoding.eos_ids and length < decoding.max_tokens:
                unfinished.append(Beam(-loss, tokens, parent))
            elif rank < width:
                self._finished.append(Beam(-loss / scale, tokens))
            if len(unfinished) == width:
                break
        self._finished = sorted(self._finished, key=lambda beam: -beam.score)[:width]
        if unfinished and len(self._finished) == width:
            hopeless = unfinished[0].score / scale <= self._finished[-1].score
            unfinished = [] if decoding.early_stopping or hopeless else unfinished
        self.beams = unfinished
