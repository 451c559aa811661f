"""Compare two runs, cell by cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from evalmake.diff.cells import ALL_METRICS, CellDiff, compare_cell
from evalmake.diff.names import paired_names
from evalmake.diff.open_cell import OpenCell
from evalmake.diff.sides import Side
from evalmake.errors import EvalmakeError, some, suggest
from evalmake.stages.report.history.snapshot import KeptCell
from evalmake.stats.paired import holm
from evalmake.system.imports import arrow_without_pandas

Cell = tuple[str, str]  # a model and a task


@dataclass(frozen=True, slots=True)
class Question:
    """What to compare. Models and tasks are as the user wrote them, for `paired_names`."""

    models: Sequence[str] = ()  # by default, all
    tasks: Sequence[str] = ()
    metrics: Sequence[str] = ()  # by default, each task's first
    ignored_fields: Sequence[str] = ()


@dataclass(slots=True)
class RunDiff:
    before: str  # the title of each run
    after: str
    changed: list[CellDiff] = field(default_factory=list)
    unchanged: list[Cell] = field(default_factory=list)
    only_before: list[Cell] = field(default_factory=list)
    only_after: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tests: int = 0  # how many Holm's correction counts


def compare_runs(before: Side, after: Side, question: Question) -> RunDiff:
    arrow_without_pandas()
    found, (old, new) = RunDiff(before.title, after.title), map(_by_names, (before, after))
    old_models, new_models = _names(old, 0), _names(new, 0)
    models = paired_names("model", question.models, old_models, new_models)
    tasks = paired_names("task", question.tasks, _names(old, 1), _names(new, 1))
    _check_metrics(question, new)
    if not models and len(old_models) == len(new_models) == 1:
        models = {old_models[0]: new_models[0]}
    found.notes += (f"{b} is compared with {a}" for a, b in {**models, **tasks}.items() if a != b)
    found.notes += _notes(before, after)
    unmatched = {
        (model, task): cell
        for (model, task), cell in new.items()
        if model in (models.values() or [model]) and task in (tasks.values() or [task])
    }
    for (model, task), cell in old.items():
        if model not in (models or [model]) or task not in (tasks or [task]):
            continue
        names = models.get(model, model), tasks.get(task, task)
        if not (later := unmatched.pop(names, None)):
            found.only_before.append((model, task))
        elif _are_identical(cell, later):
            found.unchanged.append(names)
        else:
            cells = OpenCell(cell, before.archive), OpenCell(later, after.archive)
            own = compare_cell(*cells, question.metrics, question.ignored_fields)
            if own.changes or own.notes or any(each.before != each.after for each in own.scores):
                found.changed.append(own)
            else:
                found.unchanged.append(names)
    found.only_after = list(unmatched)
    _correct(found)
    return found


def _by_names(side: Side) -> dict[Cell, KeptCell]:
    return {(cell.protocol.model, cell.protocol.task): cell for cell in side.snapshot.cells}


def _names(cells: Mapping[Cell, KeptCell], at: int) -> list[str]:
    return list(dict.fromkeys(cell[at] for cell in cells))


def _check_metrics(question: Question, new: Mapping[Cell, KeptCell]) -> None:
    metrics = {metric.name for cell in new.values() for metric in cell.metrics} | {ALL_METRICS}
    for name in question.metrics:
        if name.removesuffix("_macro") not in metrics:
            raise EvalmakeError(f"the run after has no metric '{name}'. {suggest(name, metrics)}")


def _notes(before: Side, after: Side) -> list[str]:
    notes = []
    if (old := before.snapshot.release) != (new := after.snapshot.release):
        notes.append(f"evalmake was {old}, and is {new}")
    for side, snapshot in (("before", before.snapshot), ("after", after.snapshot)):
        if failed := [f"{model} on {task}" for model, task in snapshot.missing]:
            notes.append(f"these failed in the run {side}: {some(failed)}")
        if any(not cell.protocol.scorers for cell in snapshot.cells):
            notes.append(f"the run {side} has no lock.yaml, so its shots and scorers are unknown")
    return notes


def _are_identical(before: KeptCell, after: KeptCell) -> bool:
    """Return whether all that was kept is the same, so that no table need be read."""
    renamed = replace(before.protocol, model=after.protocol.model, task=after.protocol.task)
    return replace(before, protocol=renamed) == after


def _correct(found: RunDiff) -> None:
    p_values = [score.difference.p for cell in found.changed for score in cell.scores]
    adjusted = iter(holm(p_values))
    for cell in found.changed:
        cell.scores = [replace(score, p_adjusted=next(adjusted)) for score in cell.scores]
    found.tests = sum(p is not None for p in p_values)
