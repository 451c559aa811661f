"""What a scorer is given, and what it must offer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pyarrow as pa

from evalmake.scorers.metric import Figure, Metric
from evalmake.scorers.registry import scorer_info
from evalmake.system.tables import Row

UNREADABLE = "unreadable-verdict"


@dataclass(frozen=True, slots=True)
class Setup:
    """What a scorer is made from."""

    name: str
    options: dict[str, Any]  # the config's, and those that it takes from the task
    n: int = 1  # the fewest samples that any item has
    references: Path | None = None  # the folder of its benchmark's references
    title: str = ""  # its `label`, or else its name without a file
    verdicts: Path | None = None  # the table of its judge's responses
    judge_tags: tuple[str, str] = ("", "")  # around its judge's reasoning
    reasoning_tags: tuple[str, str] = ("", "")  # around the model's
    from_source: dict[str, Any] = field(default_factory=dict)  # `ItemSummary.for_scorer`

    @property
    def metrics(self) -> list[Metric]:
        """Return the metrics that the scorer has declared."""
        return list(scorer_info(self.name).metrics)


@dataclass(frozen=True, slots=True)
class Scored:
    """One item's samples, and its value in each column that a metric uses."""

    samples: list[Row]
    values: dict[str, float]
    # Further keys of each sample, which no scorer declared. A scorer lists its own under "".
    details: dict[str, list[Row]] = field(default_factory=dict)


class Scorer(Protocol):
    """Scores rows of `store.responses.RESPONSES`, for rows of `tasks.items.ITEMS`.

    A response that was generated also has `answer`: what follows the reasoning, or None if that
    is unfinished. Its scored sample holds only `extracted`, `score`, `outcome` (correct, wrong,
    graded, unparsed or grader_failed), `rule` and the scorer's own columns.
    """

    @property
    def columns(self) -> Mapping[str, pa.DataType]:
        """Those that it adds to the samples, beyond the usual ones. The page's cards show them.

        A metric that ends in `_X` may have each sample's own `score_X` and `extracted_X`.
        """

    @property
    def metrics(self) -> Sequence[Metric]:
        """Final once every item is scored."""

    @property
    def notices(self) -> Sequence[str]:
        """Warnings for the report. Final once every item is scored."""

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterable[Scored]:
        """Score some items, each given with its responses, and keep their order."""

    def close(self) -> None: ...


@runtime_checkable
class SummarisingScorer(Protocol):
    """A `Scorer` that reads responses of every type, makes whole samples, and lists its figures."""

    def summarise(self, file: Path | None, model: str) -> list[Figure]:
        """Return the figures once every item is scored, and write its own summary to `file`."""
