"""How each of lm-eval's aggregations gets an interval: from its items' values, or by resampling."""

import math
import time
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from lm_eval.api import metrics

from evalmake.scorers.metric import Metric
from evalmake.stats.bootstrap import RESAMPLES
from evalmake.system.digests import digest
from evalmake.tasks.lm_eval import compat

Aggregation = Callable[[list[Any]], Any] | None  # None stands for the mean, as in lm-eval
_TEXT_RESAMPLES = 200  # for an aggregation that scores all the texts again each time
_MOST_RESAMPLING_S = 120
_PERPLEXITIES = (metrics.perplexity, metrics.weighted_perplexity)


def metric_name(metric: str, filter_name: str) -> str:
    return metric if filter_name == "none" else f"{metric},{filter_name}"


def number(value: Any) -> float | None:
    return float(value) if isinstance(value, Real | np.bool_) else None


def columns_of(name: str, aggregation: Aggregation, value: Any) -> dict[str, float]:
    """Return a document's value as the columns of its `Metric`. Nothing if it has none."""
    column, per = _column(name), f"{name}.per"
    if aggregation is metrics.perplexity:
        return {column: -value, per: 1.0}
    if aggregation is metrics.weighted_perplexity:
        return {column: -value[0], per: value[1]}
    if aggregation is metrics.bits_per_byte:
        return {column: -value[0] / math.log(2), per: value[1]}
    if (found := number(value)) is None or (aggregation is metrics.nanmean and math.isnan(found)):
        return {}
    return {column: found}


def _column(name: str) -> str:
    """Return a name that no label of an item has."""
    return f"{name}.value" if name in ("id", "group", "cluster") else name


def metric_of(name: str, aggregation: Aggregation, values: Sequence[Any]) -> Metric:
    """Return how the report is to measure these values."""
    if aggregation in (*_PERPLEXITIES, metrics.bits_per_byte):
        kind = "exp_ratio" if aggregation in _PERPLEXITIES else "ratio"
        return Metric(name, kind, _column(name), per=f"{name}.per")
    numbers = [number(value) for value in values]
    if not compat.is_mean(aggregation) or None in numbers:
        return Metric(name, "resampled", _column(name))
    is_rate = not any(each < 0 or each > 1 for each in filter(None, numbers))
    return Metric(name, "rate" if is_rate else "mean", _column(name))


def resamples(task: str, aggregation: Aggregation, values: Sequence[Any]) -> list[float]:
    """Return the aggregation of each bootstrap resample, or nothing if that cannot be done.

    The draws depend on the task and its size alone, so that two models' resamples are paired.
    """
    function, count = aggregation or metrics.mean, len(values)
    if corpus := compat.corpus_statistics(function, values):
        statistics, times = np.array(corpus[0]), RESAMPLES
    else:
        times = _TEXT_RESAMPLES if _has_text(values[0]) else RESAMPLES
    random, found = np.random.RandomState(int(digest(task)[:8], 16)), list[float]()
    began = time.process_time()
    for _ in range(times):
        drawn = random.randint(count, size=count)
        try:
            if corpus:
                found.append(corpus[1](statistics[drawn].sum(axis=0).tolist()))
            else:
                found.append(float(function([values[at] for at in drawn.tolist()])))
        except Exception:  # It may need each document once, as one that pairs them does.
            return []
        spent_s = time.process_time() - began
        if spent_s > 5 and spent_s / len(found) * times > _MOST_RESAMPLING_S:
            return []
    return found if np.isfinite(found).all() else []


def _has_text(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_has_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str)
