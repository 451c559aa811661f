"""Choose one checkpoint of each training run, and check that the choice is fair."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from evalmake.errors import EvalmakeError, some, suggest
from evalmake.scorers.metric import Metric
from evalmake.stages.report.analysis.averages import Column, average_metric
from evalmake.stages.report.analysis.comparing import comparable
from evalmake.stages.report.analysis.shared_items import count_shared, read_items
from evalmake.stages.report.cells import Missing, Scored
from evalmake.stages.report.measuring import measure_cell, shown_metrics
from evalmake.stages.report.names import LAST_ROW
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.seeds import same_weights
from evalmake.stages.report.sweeps import Choice
from evalmake.stages.report.task_metrics import task_metrics
from evalmake.stats.spread import ROUNDING
from evalmake.system.layout import Layout


@dataclass(frozen=True, slots=True)
class Selection:
    choice: Choice
    chosen: str | None
    metric: Metric | None = None  # by which it was chosen
    value: float | None = None
    problem: str = ""  # why none was chosen


@dataclass(frozen=True, slots=True)
class Overlap:
    """A reported task that has some of the items on which checkpoints are chosen."""

    task: str
    by: str
    shared: int
    items: int


def without_unavailable(outline: Outline, choice: Choice, cells: Sequence[Missing]) -> Choice:
    """Return a choice without the candidates that were deleted before they were validated."""
    tasks = outline.averages.get(choice.by, [choice.by]) if choice.by else []
    lost = {cell.model for cell in cells if cell.task in tasks}
    kept = [model for model in choice.candidates if model not in lost]
    return replace(choice, candidates=kept or choice.candidates)


def select(outline: Outline, scored: Sequence[Scored], choice: Choice) -> Selection:
    """Return a run's best checkpoint, and of equals the earliest. All of them must have a score."""
    if not choice.by:
        return Selection(choice, choice.candidates[-1])
    try:
        tasks = outline.averages.get(choice.by, [choice.by])
        columns = {task: _column(outline, scored, choice, task) for task in tasks}
        metric = average_metric(columns)
    except EvalmakeError as error:
        return Selection(choice, None, problem=str(error))
    values = {
        model: math.fsum(c.measured[model].measure.value for c in columns.values()) / len(columns)
        for model in choice.candidates
    }
    sign = 1 if metric.higher_is_better else -1
    known = {model: sign * value for model, value in values.items() if not math.isnan(value)}
    if not known:
        return Selection(choice, None, problem=f"none has a known {metric.name} on {choice.by}")
    chosen = next(m for m, value in known.items() if value >= max(known.values()) - ROUNDING)
    return Selection(choice, chosen, metric, values[chosen])


def with_chosen(
    outline: Outline, scored: Sequence[Scored], selections: Sequence[Selection]
) -> Outline:
    """Return the outline with the chosen models in their rows. Identical weights count once."""
    chosen: dict[str, list[str | None]] = {}
    for each in selections:
        chosen.setdefault(each.choice.row, []).append(each.chosen)
    whole = {row: list(filter(None, own)) for row, own in chosen.items() if all(own)}
    whole |= {row: own for row, own in outline.every_row.items() if row.endswith(LAST_ROW)}
    firsts = {model: models[0] for models in same_weights(outline, scored) for model in models}
    rows = outline.every_row | {
        row: [m for at, m in enumerate(own) if firsts.get(m, m) not in map(firsts.get, own[:at])]
        for row, own in whole.items()
    }
    return replace(outline, every_row=rows, rows={row: rows[row] for row in outline.rows})


def selection_notes(selections: Sequence[Selection]) -> Iterator[str]:
    for each in selections:
        choice = each.choice
        if not each.chosen:
            lack = f"no checkpoint of {choice.run} could be chosen"
            yield f"{choice.row} has no scores, since {lack}: {each.problem}"
        elif choice.by and len(choice.candidates) == 1:
            yield f"{choice.run} has only one checkpoint to choose from"


def overlaps(layout: Layout, outline: Outline, scored: Sequence[Scored]) -> Iterator[Overlap]:
    """Yield each reported task that shares items with a validation task."""
    pairs: dict[tuple[str, str], None] = {}
    for choice in outline.choices:
        own = {cell.task for cell in scored if cell.model in choice.candidates}
        tasks = [task for task in outline.tasks if task in own]
        used = [task for task in outline.validation_tasks(choice.row) if task in tasks]
        pairs |= {(by, task): None for by in used for task in tasks if task not in used}
    validation = {by: read_items(layout, by) for by in {by for by, _ in pairs}}
    for by, task in pairs:
        items = read_items(layout, task)
        if count := count_shared(items, validation[by]):
            yield Overlap(task, by, count, len(items))


def overlap_note(overlap: Overlap) -> str:
    return (
        f"{overlap.shared:,} of its {overlap.items:,} items overlap {overlap.by}, on which "
        "checkpoints are selected, so the selected ones score too high here. Select on other items"
    )


def _column(outline: Outline, scored: Sequence[Scored], choice: Choice, task: str) -> Column:
    """Return the candidates' measures on a validation task."""
    cells: Mapping[str, Scored] = {cell.model: cell for cell in scored if cell.task == task}
    if lacking := [model for model in choice.candidates if model not in cells]:
        raise EvalmakeError(f"{task} has no score for {some(lacking)}")
    metrics = task_metrics(list(cells.values()))
    measures = {model: measure_cell(cells[model], metrics) for model in choice.candidates}
    shown = shown_metrics(list(measures.values()), outline.metrics.get(task, []))
    name = choice.metric or (shown[0].name if shown else "")
    known = {model: comparable(own) for model, own in measures.items()}
    for model, own in known.items():
        if name not in own:
            raise EvalmakeError(f"{model} has no metric '{name}' on {task}. {suggest(name, own)}")
    measured = {model: own[name] for model, own in known.items()}
    first = choice.candidates[0]
    return Column(measured[first].metric, measured, cells[first])
