"""Decide a task's metrics from all of its cells, so that every model is measured alike."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evalmake.scorers.metric import Metric, more_general, prefixed_names
from evalmake.stages.report.cells import Scored

_Key = tuple[str, str]  # a scorer's prefix, and a metric's name without it
_NEEDS_RIGHT_ANSWERS = re.compile(r"accuracy|(pass|maj)@[0-9]+")


def task_metrics(cells: Sequence[Scored]) -> list[Metric]:
    """Return every metric that some cell has, each with one name and one scale.

    A cell knows only its own scores. If a user's scorer leaves 0 to 1 for any model, then it
    gives a mean `score` for all of them, and no `accuracy` or pass@K for any.
    """
    found: dict[_Key, Metric] = {}
    for cell in sorted(cells, key=lambda cell: -len(cell.scored.metrics)):
        for metric in cell.scored.metrics:
            key = metric.scorer, metric.name.removeprefix(metric.scorer)
            found[key] = more_general(found.setdefault(key, metric), metric) or found[key]
    scorers = dict.fromkeys(scorer for scorer, _ in found)
    metrics: list[Metric] = []
    for scorer in scorers:
        own = {name: metric for (prefix, name), metric in found.items() if prefix == scorer}
        if "score" in own:
            kept = [name for name in own if not _NEEDS_RIGHT_ANSWERS.fullmatch(name)]
            kept.sort(key=lambda name: own[name].column != own["score"].column)
            own = {name: own[name] for name in kept}
        names = prefixed_names(scorer, list(own), metrics)
        metrics += (replace(m, name=name) for name, m in zip(names, own.values(), strict=True))
    return metrics


def pass_size(metric: Metric) -> int | None:
    """Return the K of a pass@K, or None for any other metric."""
    size = re.fullmatch(r"pass@([0-9]+)", metric.column.removeprefix(metric.scorer))
    return int(size[1]) if size else None
