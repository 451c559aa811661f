"""What every way of scoring offers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from evalmake.system.tables import Row

UNREADABLE = "unreadable-verdict"


@dataclass(frozen=True, slots=True)
class Metric:
    """How item values make a figure.

    A `rate` or a `mean` is the mean of its column; a rate's values lie between 0 and 1.
    A `ratio` is the sum of `column` over the sum of `per`, and an `exp_ratio` is e to that power.
    A `corpus` metric is `score.corpus.FORMULAS[formula]` of the sums of `column.0`, `column.1`...
    """

    name: str
    kind: str
    column: str
    per: str | None = None
    formula: str | None = None
    higher_is_better: bool | None = True  # None if it only describes
    scorer: str = ""  # the prefix of its scorer's columns and counts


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
