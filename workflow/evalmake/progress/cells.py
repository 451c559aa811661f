"""The state of each cell of a run, with its score or its running score."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evalmake.errors import EvalmakeError
from evalmake.pipeline.run import Run
from evalmake.progress.answers import BIAS, Answered, AnswersSoFar
from evalmake.stages.receipts import Receipt
from evalmake.stages.report.measuring import Measured, measure_values, shown_metrics
from evalmake.stages.report.numbers import as_fraction
from evalmake.stages.score.spec import SCORE, Scores
from evalmake.stages.steps import Step
from evalmake.stats.intervals import estimate
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.terminal import text_table

# In the order in which cells are kept in a table that cannot hold all.
_STATES = ("partial", "failed", "done", "answered", "waiting", "unavailable")
_MOST_CELLS, _MOST_SAMPLES = 30, 1000


@dataclass(slots=True)
class CellProgress:
    model: str
    task: str
    state: str
    answered: int | None = None  # of its requests
    requests: int | None = None
    score: Measured | None = None
    is_running_score: bool = False  # whether it is of only some of the answers
    note: str = ""


class Progress:
    """The cells of a config. `scores_all` runs every scorer but a judge, on all answers so far."""

    def __init__(self, run: Run, scores_all: bool) -> None:
        if not scores_all:  # A slow scorer's libraries may need pandas.
            arrow_without_pandas()
        self._run, self._results = run, run.results()
        self._answers = AnswersSoFar(run, scores_all)
        self._most = None if scores_all else _MOST_SAMPLES
        self._answered: dict[tuple[str, str], Answered] = {}
        self._cells = [self._cell(step) for step in run.graph.of_stage(SCORE)]

    def as_json(self) -> list[dict[str, Any]]:
        return [_json(self._with_score(cell)) for cell in self._cells]

    def as_text(self, lists_all: bool) -> str:
        """Return a table of the cells. Only those that it lists are scored."""
        places = sorted(range(len(self._cells)), key=lambda n: _STATES.index(self._cells[n].state))
        listed = sorted(places if lists_all else places[:_MOST_CELLS])
        cells = [self._with_score(self._cells[place]) for place in listed]
        counts = Counter(cell.state for cell in self._cells)
        headings = ("model", "task", "state", "answers", "metric", "score", "95% interval", "n", "")
        lines = [
            "Cells: " + ", ".join(f"{counts[s]:,} {s}" for s in _STATES if counts[s]),
            text_table(headings, list(map(_row, cells))),
        ]
        if hidden := len(self._cells) - len(cells):
            lines.append(f"--all lists the other {hidden:,}.")
        if any(cell.score and cell.is_running_score for cell in cells):
            lines.append(f"~ {BIAS}")
        return "\n".join(lines)

    def _cell(self, step: Step) -> CellProgress:
        model, task = step.names
        cell = CellProgress(model, task, "waiting")
        try:
            if (current := self._run.current.get(step.receipt)) and current.is_unavailable:
                return CellProgress(model, task, "unavailable", note=current.error or "")
            if current:
                cell.state = "done"
                if rendered := self._results.read(step.spec.responses).rendered:
                    cell.answered = cell.requests = rendered.requests
                return cell
            if found := self._answers.find(step.names):
                cell.answered, cell.requests = int(found.is_stored.sum()), len(found.is_stored)
                if cell.answered:
                    cell.state = "partial" if cell.answered < cell.requests else "answered"
                    self._answered[model, task] = found
        except (EvalmakeError, OSError) as error:  # The run may be replacing its files.
            cell.note = str(error)
        receipt = Receipt.read(step.receipt)
        if (
            receipt
            and receipt.has_failed
            and receipt.recipe == self._run.recipes[str(step.receipt)]
        ):
            cell.state = "failed"
        return cell

    def _with_score(self, cell: CellProgress) -> CellProgress:
        names = cell.model, cell.task
        wanted = self._run.experiment.shown_metrics(cell.task)
        try:
            if cell.state == "done":
                scores = self._run.step(SCORE.name, *names).output
                cell.score = _headline(self._results.read(scores), scores.table, wanted)
            elif found := self._answered.get(names):
                cell.note = self._answers.why_unscored(names) or ""
                if not cell.note:
                    with self._answers.scored(found, self._most) as so_far:
                        if so_far:
                            cell.score = _headline(so_far.scores, so_far.values, wanted)
                            cell.is_running_score = not so_far.is_whole
        except (EvalmakeError, OSError) as error:
            cell.note = str(error)
        return cell


def _headline(scores: Scores, values: Path, wanted: Sequence[str]) -> Measured | None:
    """Return the metric that the report's table shows first. No other is measured."""
    names = {*wanted, *(name.removesuffix("_macro") for name in wanted)}
    metrics = [metric for metric in scores.metrics if metric.name in names] or scores.metrics[:1]
    figures = [each for each in scores.figures if each.subject is None and each.metric in metrics]
    with np.errstate(all="ignore"):
        measures = measure_values(metrics, values, figures)
    return measures[None, shown_metrics([measures], wanted)[0].name] if measures else None


def _figures(score: Measured) -> list[float | None]:
    with np.errstate(all="ignore"):
        found = estimate(score.measure)
    figures = found.value, found.low, found.high
    return [each if each is not None and math.isfinite(each) else None for each in figures]


def _json(cell: CellProgress) -> dict[str, Any]:
    """A running score has a key of its own, so that no script takes it for a final one."""
    row = {name: getattr(cell, name) for name in ("model", "task", "state", "answered", "requests")}
    row |= {"score": None, "running_score": None, "note": cell.note}
    if score := cell.score:
        figures = dict(zip(("value", "ci_low", "ci_high"), _figures(score), strict=True))
        found = {"metric": score.metric.name, **figures, "n": score.n}
        if not cell.is_running_score:
            return row | {"score": found}
        return row | {"running_score": found | {"warning": BIAS}}
    return row


def _row(cell: CellProgress) -> list[object]:
    answers = "" if cell.requests is None else f"{cell.answered:,} of {cell.requests:,}"
    shown: list[object] = ["", "", "", ""]
    if score := cell.score:
        figures = _figures(score)
        value, low, high = (as_fraction(each, score.metric, 1) for each in figures)
        interval = "unknown" if figures[1] is None else f"{low} to {high}"
        shown = [
            score.metric.name,
            f"~{value}" if cell.is_running_score else value,
            interval,
            score.n,
        ]
    return [cell.model, cell.task, cell.state, answers, *shown, cell.note]
