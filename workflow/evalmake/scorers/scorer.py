"""What every way of scoring offers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from evalmake.scorers.metric import Metric
from evalmake.system.tables import Row

UNREADABLE = "unreadable-verdict"


@dataclass(frozen=True, slots=True)
class Scored:
    """One item's samples, and its value in each column that a metric uses."""

    samples: list[Row]
    values: dict[str, float]


class Scorer(Protocol):
    """Scores rows of `collect.responses.RESPONSES`, for rows of `prepare.items.ITEMS`."""

    @property
    def columns(self) -> Mapping[str, pa.DataType]:
        """Those that it adds to the samples, beyond the usual ones."""

    @property
    def metrics(self) -> Sequence[Metric]:
        """Final once every item is scored."""

    @property
    def notices(self) -> Sequence[str]:
        """Warnings for the report. Final once every item is scored."""

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterable[Scored]:
        """Score some items, each given with its responses, and keep their order."""

    def close(self) -> None: ...


class TextScorer(Scorer, Protocol):
    """A scorer of generated text. Its module has `make(name, options, n)`.

    `n` is the fewest samples that any item has. Each response also has `answer`: what follows
    the reasoning, or None if that is unfinished. A scored sample holds only `extracted`, `score`,
    `outcome` (correct, wrong, graded, unparsed or grader_failed), `rule` and the scorer's columns.
    """
