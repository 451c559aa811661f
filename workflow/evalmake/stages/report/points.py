"""Scores and differences as the points of a chart. One that cannot be drawn gives no point."""

import math

from evalmake.scorers.metric import Metric
from evalmake.stages.report.analysis.comparing import Comparison
from evalmake.stages.report.chart import Point
from evalmake.stages.report.findings import Score
from evalmake.stages.report.numbers import scale


def score_points(score: Score | None, x: float = 0) -> list[Point]:
    if not score:
        return []
    return _points(score.metric, score.estimate.value, score.estimate.low, score.estimate.high, x)


def difference_points(comparison: Comparison | None) -> list[Point]:
    if not comparison:
        return []
    found = comparison.difference
    return _points(comparison.metric, found.diff, found.low, found.high, 0)


def _points(
    metric: Metric, value: float, low: float | None, high: float | None, x: float
) -> list[Point]:
    if not abs(value) < 1e100:
        return []
    value, low, high = (
        scale(metric) * (value if each is None or not math.isfinite(each) else each)
        for each in (value, low, high)
    )
    return [Point(value, low, high, x)]
