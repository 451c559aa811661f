"""What a source of tasks asks of one model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.system.tables import Row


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
