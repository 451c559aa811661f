"""Decide a task's metrics from all of its cells, so that every model is measured alike."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evalmake.scorers.metric import Metric
from evalmake.stages.report.cells import Scored

_Key = tuple[str, str]  # a scorer's prefix, and a metric's name without it


def task_metrics(cells: Sequence[Scored]) -> list[Metric]:
    """Return every metric that some cell has, each with one name and one scale.

    A cell knows only its own scores. If a user's scorer leaves 0 to 1 for any model, then it
    gives a mean `score` for all of them, and no `accuracy` or pass@K for any.
    """
    found: dict[_Key, Metric] = {}
    for cell in sorted(cells, key=lambda cell: -len(cell.scored.metrics)):
        for metric in cell.scored.metrics:
            key = metric.scorer, metric.name.removeprefix(metric.scorer)
            if (found.setdefault(key, metric).kind, metric.kind) == ("rate", "mean"):
                found[key] = metric
    scorers = dict.fromkeys(scorer for scorer, _ in found)
    metrics: list[Metric] = []
    for scorer in scorers:
        own = {name: metric for (prefix, name), metric in found.items() if prefix == scorer}
        if "score" in own:
            own = {"score": own.pop("score")} | {n: m for n, m in own.items() if m.kind != "rate"}
        prefix = scorer if own.keys() & {metric.name for metric in metrics} else ""
        metrics += (replace(metric, name=prefix + name) for name, metric in own.items())
    return metrics


def pass_size(metric: Metric) -> int | None:
    """Return the K of a pass@K, or None for any other metric."""
    size = re.fullmatch(r"pass@([0-9]+)", metric.column.removeprefix(metric.scorer))
    return int(size[1]) if size else None
