"""A cell's figures: those of each task and each group, for the report and for `results.json`."""

import json
import math
import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from lm_eval.api import metrics

from evalmake import __version__
from evalmake.errors import some
from evalmake.scorers.lm_eval.aggregations import metric_name, metric_of, number, resamples
from evalmake.scorers.metric import Figure
from evalmake.scorers.scorer import Setup
from evalmake.system.atomic import write_text
from evalmake.system.tables import Row
from evalmake.tasks.lm_eval import catalog, compat
from evalmake.tasks.lm_eval.loading import Loaded

Key = tuple[str, str]  # a metric and a filter
Values = dict[str, dict[Key, list[Any]]]  # of each task's documents


def summarise(found: Loaded, values: Values) -> tuple[list[Figure], Row, list[str]]:
    """Return the report's figures, the content of lm-eval's results file, and warnings."""
    summary = _Summary(found, values)
    figures = [figure for name in (*found.groups, *found.tasks) for figure in summary.of(name)]
    notices = []
    if unsure := [f.metric.name for f in figures if f.value is not None and not f.resamples]:
        why = "its aggregation is too slow to resample, or fails on a resample"
        notices.append(f"there is no interval for {some(dict.fromkeys(unsure))}: {why}")
    top = next(iter(found.tasks)) if found.is_one_task else found.name
    overall = [replace(each, subject=None) for each in figures if each.subject == top]
    if not overall and not found.is_one_task:
        members = found.groups[top].child_names if top in found.groups else found.tasks
        members = members if any(each.subject in members for each in figures) else found.tasks
        overall = [
            replace(f, subject=None, metric=replace(f.metric, name=f"{f.subject}:{f.metric.name}"))
            for member in members
            for f in figures
            if f.subject == member
        ]
        notices.append(
            f"lm-eval gives {top} no figure of its own, so the tables show its first member's. "
            "`report.metrics` chooses others, written as MEMBER:METRIC"
        )
    return [*overall, *(each for each in figures if each.subject != top)], summary.results, notices


class _Summary:
    def __init__(self, found: Loaded, values: Values) -> None:
        self._found, self._values = found, values
        self._resamples = cache(self._resample)
        self.results = compat.results(found.tasks, found.groups, values, self._standard_error)

    def of(self, name: str) -> Iterator[Figure]:
        """Yield the figures of a task or a group."""
        for key, tasks, by_size in self._wanted(name):
            value = number(self.results["results"][name].get(",".join(key)))
            if value is None or self._aggregation(tasks[0], key) is metrics.bypass_agg:
                continue
            sizes = [self.results["results"][task]["sample_len"] for task in tasks]
            weights = dict(zip(tasks, sizes if by_size else [1] * len(tasks), strict=True))
            title = metric_name(*key)
            own = [metric_of(title, self._aggregation(t, key), self._values[t][key]) for t in tasks]
            kinds = {each.kind for each in own}
            kinds = {"mean"} if kinds == {"mean", "rate"} else kinds
            direction = self._found.tasks[tasks[0]].higher_is_better().get(key[0]) is not False
            kind = kinds.pop() if len(kinds) == 1 else "resampled"
            metric = replace(own[0], kind=kind, higher_is_better=direction)
            figure = Figure(metric, name, {} if self._found.is_one_task else weights)
            if kind != "resampled":
                yield figure
            elif math.isfinite(value):
                drawn = [self._resamples(task, key) for task in tasks]
                count = min(map(len, drawn))
                together = np.average([d[:count] for d in drawn], 0, list(weights.values()))
                yield replace(figure, value=value, resamples=together.tolist())

    def _wanted(self, name: str) -> Iterator[tuple[Key, list[str], bool]]:
        """Yield each metric, with the tasks that it averages and whether their sizes count."""
        if not (group := self._found.groups.get(name)):
            yield from ((key, [name], True) for key in self._in_order(name))
            return
        tasks = [task.task_name for task in group.get_all_tasks()]
        keys = dict.fromkeys(key for task in tasks for key in self._in_order(task))
        for asked in group.aggregate_metric_list or ():
            for key in keys:
                if key[0] == asked.metric and key[1] in (asked.filter_list or key[1:]):
                    yield key, [t for t in tasks if key in self._values[t]], asked.weight_by_size

    def _in_order(self, task: str) -> list[Key]:
        """Return a task's metrics by filter, and then as its YAML lists them."""
        filters = compat.filter_names(self._found.tasks[task])
        places = {name: at for at, name in enumerate(self._found.tasks[task].aggregation())}
        return sorted(
            self._values[task], key=lambda k: (filters.index(k[1]), places.get(k[0], len(places)))
        )

    def _aggregation(self, task: str, key: Key) -> Any:
        return self._found.tasks[task].aggregation().get(key[0])

    def _resample(self, task: str, key: Key) -> list[float]:
        return resamples(task, self._aggregation(task, key), self._values[task][key])

    def _standard_error(self, task: str, metric: str, filter_name: str) -> float | None:
        """Return a standard error wherever lm-eval gives one. Its own bootstrap takes minutes."""
        key = metric, filter_name
        aggregation, values = self._aggregation(task, key) or metrics.mean, self._values[task][key]
        if len(values) < 2 or not metrics.stderr_for_metric(aggregation, 1):
            return None
        if aggregation is metrics.mean:
            return float(metrics.mean_stderr(values))
        return statistics.stdev(drawn) if (drawn := self._resamples(task, key)) else None


def write_results(file: Path, results: Row, model: str, setup: Setup) -> None:
    """Write what `lm_eval --output_path` does, less the facts about its own back end."""
    building = setup.from_source["building"]
    config = {"model": model, "limit": building["limit"], "fewshot_seed": building["fewshot_seed"]}
    about = {
        "config": config | {"random_seed": 0, "numpy_seed": 1234},
        "model_source": "evalmake",
        "model_name": model,
        "model_name_sanitized": model,
        "system_instruction": building["system"],
        "lm_eval_version": catalog.VERSION,
        "evalmake_version": __version__,
    }
    text = json.dumps(results | about, indent=2, default=compat.as_json, ensure_ascii=False)
    write_text(file, text + "\n")
