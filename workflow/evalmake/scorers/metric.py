"""What a scorer says of each metric that it gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Metric:
    """How item values make a figure.

    A `rate` or a `mean` is the mean of its column; a rate's values lie between 0 and 1.
    A `ratio` is the sum of `column` over the sum of `per`, and an `exp_ratio` is e to that power.
    A `corpus` metric is `overlap.corpus.FORMULAS[formula]` of the sums of `column.0`, `column.1`...
    A `resampled` one is worked out by its scorer, and comes as a `Figure`.
    """

    name: str
    kind: str
    column: str
    per: str | None = None
    formula: str | None = None
    higher_is_better: bool | None = True  # None if it only describes
    scorer: str = ""  # the prefix of its scorer's columns and counts

    @property
    def scale(self) -> tuple[str, bool | None]:
        """Return what metrics must have in common to be averaged. All rates are on one scale."""
        name = "" if self.kind == "rate" else self.name.removeprefix(self.scorer)
        return name, self.higher_is_better


@dataclass(frozen=True, slots=True)
class Figure:
    """One metric of the whole task or of a subject, from a scorer that lists its own figures."""

    metric: Metric
    subject: str | None  # None for the whole task
    # The `group`s of items whose values it averages, weighted by their sizes or equally.
    # If there are none, it is over all the items.
    weights: dict[str, int]
    # Of a `resampled` metric. Two models' resamples are paired, and there may be none.
    value: float | None = None
    resamples: list[float] = field(default_factory=list)


def more_general(first: Metric, second: Metric) -> Metric | None:
    """Return the form of one metric that suits the values of both, or None if they are unlike.

    What a user's scorer gives is a rate only while it stays between 0 and 1, and a further key of
    it is a ratio if some samples lack it.
    """
    if (first.kind, first.formula) == (second.kind, second.formula):
        return first
    kinds = ("rate", "mean", "ratio")
    if first.column == second.column and first.kind in kinds and second.kind in kinds:
        return max(first, second, key=lambda metric: kinds.index(metric.kind))
    return None


def prefixed_names(prefix: str, names: Sequence[str], earlier: Iterable[Metric]) -> list[str]:
    """Return a scorer's metrics' names, with its prefix if an earlier scorer has one of them.

    A metric that is called after its scorer gets the prefix only if its own name is taken.
    """
    taken = {metric.name for metric in earlier}.intersection(names)
    plain = {prefix.removesuffix(":")} - taken
    return [prefix + name if taken and name not in plain else name for name in names]


def rates(*names: str) -> tuple[Metric, ...]:
    """Return a rate for each of these columns, under the column's name."""
    return tuple(Metric(name, "rate", name) for name in names)


def means(*names: str) -> tuple[Metric, ...]:
    """Return a mean for each of these columns, under the column's name."""
    return tuple(Metric(name, "mean", name) for name in names)
