"""One cell of a kept run, read from its tables, and measured on some of its items."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from evalmake.scorers.metric import Figure, Metric
from evalmake.stages.receipts import from_json
from evalmake.stages.report.figure_measures import measure_figures
from evalmake.stages.report.history.item_tables import FIGURES, FIRST_PROMPT, LABELS
from evalmake.stages.report.history.snapshot import Archive, KeptCell
from evalmake.stages.report.measuring import Measured, measure_table
from evalmake.stats.spread import Values


class OpenCell:
    def __init__(self, kept: KeptCell, archive: Archive) -> None:
        self.kept, self.values = kept, archive.table(kept.tables.values)
        self.items, prompts = archive.table(kept.tables.items), archive.table(kept.tables.prompts)
        self.columns: dict[str, list[Any]] = self.items.to_pydict() | prompts.to_pydict()
        self.first_prompt: str = prompts.schema.metadata[FIRST_PROMPT].decode()
        listed = json.loads((self.values.schema.metadata or {}).get(FIGURES, "[]"))
        self._figures = {each.metric.name: each for each in from_json(list[Figure], listed)}
        names = self.values.column_names
        self.metrics = {
            m.name: m
            for m in kept.metrics
            if (m.name in self._figures if self._figures else m.formula or m.column in names)
        }

    def measure(
        self, metrics: Sequence[Metric], rows: Sequence[int], labels: pa.Table
    ) -> dict[str, Measured]:
        """Measure some rows as the report does all. `labels` has their subjects and clusters."""
        numbers = self.values.drop_columns(["answer"]).take(rows)
        table = pa.table(
            {name: labels[name] for name in LABELS} | {n: numbers[n] for n in numbers.column_names}
        )
        if not self._figures:
            found = measure_table(metrics, table)
            return {name: each for (subject, name), each in found.items() if subject is None}
        figures = list(self._figures_over(metrics, Counter(labels["group"].to_pylist())))
        return {
            figure.metric.name: Measured(figure.metric, measure, n)
            for figure, measure, n in measure_figures(figures, table)
        }

    def item_scores(self, metric: Metric, rows: Sequence[int]) -> Values | None:
        """Return each row's score, or NaN where it has none. Return None if no item has its own."""
        if metric.formula or metric.kind == "resampled":
            return None
        scores: Values = self.values[metric.column].take(rows).to_numpy()
        if metric.per:
            scores = scores / self.values[metric.per].take(rows).to_numpy()
        if (figure := self._figures.get(metric.name)) and figure.weights:
            counts = [self.columns["group"][row] in figure.weights for row in rows]
            scores = np.where(counts, scores, np.nan)
        return np.exp(scores) if metric.kind == "exp_ratio" else scores

    def _figures_over(self, metrics: Sequence[Metric], sizes: Counter[str]) -> Iterator[Figure]:
        """Yield the scorer's figures, weighted for subjects that now have these sizes."""
        whole = Counter(self.columns["group"])
        for metric in metrics:
            figure = self._figures[metric.name]
            is_by_size = all(weight == whole[name] for name, weight in figure.weights.items())
            weights = {
                name: sizes[name] if is_by_size else 1 for name in figure.weights if sizes[name]
            }
            if weights or not figure.weights:
                yield replace(figure, metric=metric, weights=weights)
