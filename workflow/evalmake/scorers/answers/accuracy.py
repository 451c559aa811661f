"""Score short answers: accuracy and, over several samples, pass@K and maj@n."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import pyarrow as pa

from evalmake.scorers.answers import Graded
from evalmake.scorers.answers.graders import DeclaredGrader, FunctionGrader, ItemGrader
from evalmake.scorers.metric import Metric, rates
from evalmake.scorers.samples_metrics import majority, pass_at, pass_sizes
from evalmake.scorers.scorer import Scored, Setup
from evalmake.system.tables import Row

_UNFINISHED = Graded(None, "unfinished-reasoning", "unparsed", 0.0)


class AccuracyScorer:
    grader_type: Callable[[str, dict[str, Any]], ItemGrader] = DeclaredGrader

    def __init__(self, setup: Setup) -> None:
        self._grader, self._n = self.grader_type(setup.name, setup.options), setup.n
        self._declared = setup.metrics
        self._bounded = True  # until a user's function gives a score outside 0 to 1
        self.columns: dict[str, pa.DataType] = {}
        self.notices: list[str] = []

    @property
    def metrics(self) -> list[Metric]:
        if not self._bounded:
            return [Metric("score", "mean", "accuracy")]
        several = [*(f"pass@{k}" for k in pass_sizes(self._n)), f"maj@{self._n}"]
        return [*self._declared, *rates(*several)] if self._n > 1 else self._declared

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        for item, responses in batch:
            doubts = self._grader.check(item)
            self.notices = self.notices or doubts[:1]
            graded = [self._grade(item, row) for row in responses]
            self._bounded &= all(0 <= each.score <= 1 for each in graded)
            samples = [
                {"extracted": g.extracted, "score": g.score, "outcome": g.outcome, "rule": g.rule}
                for g in graded
            ]
            yield Scored(samples, self._values(graded), {"": [each.details for each in graded]})

    def close(self) -> None:
        self._grader.close()

    def _grade(self, item: Row, row: Row) -> Graded:
        if row["answer"] is None:
            return _UNFINISHED
        return self._grader.grade(row["answer"], item, row["finish_reason"] == "length")

    def _values(self, graded: list[Graded]) -> dict[str, float]:
        scores, n = [each.score for each in graded], self._n
        values = {"accuracy": fmean(scores)}
        if n > 1:
            right = sum(score >= 1 for score in scores)
            values |= {f"pass@{k}": pass_at(k, right, len(scores)) for k in pass_sizes(n)}
            votes = self._grader.votes([each.extracted for each in graded[:n]])
            values[f"maj@{n}"] = majority(votes, scores[:n])
        return values


class FunctionScorer(AccuracyScorer):
    """Scores with a user's `file.py:function`. Its first metric is called after it.

    `accuracy`, or else `score`, follows with the same value.
    """

    grader_type = FunctionGrader

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._title = setup.title

    @property
    def metrics(self) -> list[Metric]:
        usual = super().metrics
        if self._title in ("accuracy", "score"):
            return usual
        return [replace(usual[0], name=self._title), *usual]
