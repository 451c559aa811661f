"""Best-of-n: the score of the sample that another scorer ranks first."""

import math
from collections.abc import Sequence

from evalmake.scorers.metric import Metric
from evalmake.scorers.samples_metrics import best_of, pass_sizes
from evalmake.system.tables import Row

_RANKED = ("correct", "wrong", "graded")  # Other outcomes have a score only by convention.


class BestOf:
    """The first ranker's metrics are `best@K`. Another's begin with its title and a colon."""

    def __init__(self, rankers: Sequence[str], n: int) -> None:
        """`rankers` are the titles of scorers. Each item has at least `n` samples."""
        self._sizes = pass_sizes(n)
        self._names = {
            f"{title}:": f"{title}:best@" if place else "best@"
            for place, title in enumerate(rankers)
        }

    @property
    def notices(self) -> list[str]:
        if self._names and self._sizes == [1]:
            return ["`rank_by` has only one sample to choose from. Raise `sampling.n`"]
        return []

    def metrics(self, headline: Metric) -> list[Metric]:
        """Return the metrics, on the scale of the first scorer's first one."""
        kind = "rate" if headline.kind == "rate" else "mean"
        names = [f"{name}{k}" for name in self._names.values() for k in self._sizes]
        return [Metric(name, kind, name) for name in names]

    def values(self, samples: Sequence[Row]) -> dict[str, float]:
        """Return one item's values. A sample that the ranker could not score is ranked last."""
        values: dict[str, float] = {}
        for prefix, name in self._names.items():
            scores = [sample["score"] for sample in samples]
            ranks = [
                sample[f"{prefix}score"] if sample[f"{prefix}outcome"] in _RANKED else -math.inf
                for sample in samples
            ]
            values |= {f"{name}{k}": best_of(k, ranks, scores) for k in self._sizes}
        return values
