"""What a source of tasks asks of one model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.models.resolved import ResolvedModel
from evalmake.store.requests import Decoding
from evalmake.system.tables import Row

Messages = list[dict[str, str]]


@dataclass(frozen=True, slots=True)
class Asked:
    """The model that is asked, for a source that states its own requests."""

    model: ResolvedModel
    tokenizer: Any  # None for a served model
    chat: Callable[[Messages], str]  # applies its chat template
    system: str | None  # the model's own message
    sampling: Sampling  # what the config sets
    longest_likelihood: int  # in tokens, with the context
    longest_prompt: int | None


@dataclass(frozen=True, slots=True)
class Stated:
    """One request. It has `sampling` if it generates, and else `start`."""

    part: int  # which of the item's questions it belongs to. Responses keep this number.
    text: str  # to show as the prompt
    tokens: list[int]
    is_cut: bool = False
    start: int | None = None  # the index of the first token that is scored
    sampling: Sampling | None = None


@dataclass(frozen=True)
class Requests:
    """Asks each item as it stands. A source that asks otherwise declares a subclass."""

    options: dict[str, Any]  # the source's
    mode: str
    seed: int
    shots: Sequence[Sequence[str]]  # the prompt and the answer of each worked example
    examples: int  # how many of them a prompt shows, if the source chooses them

    def sampling(self, sampling: Sampling, tokenizer: Any) -> Sampling:
        """Return the settings to generate with. A served model's `tokenizer` is None."""
        return sampling

    def prompts(self, items: Sequence[Row], n: int) -> Iterable[Row]:
        """Return the items as they are to be asked, `n` times each.

        If an item's samples have different prompts, return it once for each sample, with that
        sample's number and seed as `trial`.
        """
        return items

    def stated(self, items: Sequence[Row], asked: Asked) -> list[list[Stated]]:
        """Return each item's requests. Only a source that declares `kind` is asked for these."""
        raise NotImplementedError

    def decoding(self, decoding: Decoding, tokenizer: Any) -> Decoding:
        """Return the final settings of a stated request that generates."""
        return decoding
