"""A sweep's rows in the tables: which checkpoints are shown, and which are chosen among."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalmake.errors import ConfigError
from evalmake.stages.report.names import LAST_ROW, SELECTED_ROW, Checkpoint, checkpoints

Rows = dict[str, list[str]]
_SEED = re.compile(r"[-_ ,]?seed[-_=]?([0-9]+)", re.I)
_FINAL = re.compile(r"final|last|latest", re.I)


@dataclass(frozen=True, slots=True)
class Choice:
    """The checkpoints of one training run, of which one goes into a row."""

    run: str
    row: str  # which averages the choices of all its runs
    candidates: list[str]  # in the order of training
    by: str | None  # a task or an average; None takes the last
    metric: str | None


def training_runs(models: Sequence[str], steps: Mapping[str, int]) -> dict[str, list[str]]:
    """Return each run with its checkpoints in order. `steps` has those that no name gives.

    Of checkpoints whose step is unknown, one such as `final` comes last and any other first.
    """
    found = checkpoints(models)

    def place(model: str) -> float:
        own = found.get(model, Checkpoint(model, "", None))
        unknown = float("inf") if _FINAL.search(own.mark) else -1
        return steps.get(model, unknown) if own.step is None else own.step

    runs: dict[str, list[str]] = {}
    for model in models:
        runs.setdefault(found[model].run if model in found else model, []).append(model)
    return {run: sorted(own, key=place) for run, own in runs.items()}


def selected_row(run: str, group: str | None) -> str:
    """Return the row of a run's choice. Runs of a sweep that differ only in `seedN` share it."""
    sweep, _, label = run.partition("@")
    recipe = _SEED.sub("", label).strip("-_ ,")
    return (group or (f"{sweep}@{recipe}" if recipe else sweep)) + SELECTED_ROW


def named_seeds(model: str) -> tuple[int, ...]:
    """Return the seeds in a model's name, as `sft@lr1e-5-seed2-checkpoint-9` has 2."""
    return tuple(map(int, _SEED.findall(model)))


def with_selected_rows(rows: Rows, choices: Sequence[Choice]) -> Rows:
    """Return the rows and, after each sweep's, its selected row. That lists its runs for now."""
    added = {choice.row: [c.run for c in choices if c.row == choice.row] for choice in choices}
    sources = {row: {m for c in choices if c.row == row for m in c.candidates} for row in added}
    return _inserted(rows, added, sources)


def only_selected(rows: Rows, choices: Sequence[Choice]) -> list[str]:
    """Return the rows but those of the checkpoints that are chosen among."""
    candidates, selected = {m for c in choices for m in c.candidates}, {c.row for c in choices}
    return [row for row, own in rows.items() if row in selected or set(own) - candidates]


def with_last_rows(
    rows: Rows, runs: Mapping[str, list[str]], groups: Mapping[str, str | None]
) -> tuple[Rows, list[str]]:
    """Return the rows, and those among them that hold each run's last checkpoint.

    A group gets a further row if its seeds did not all end at one step.
    """
    ends: Rows = {}
    for run, own in runs.items():
        ends.setdefault(groups[own[-1]] or run, []).append(own[-1])
    known = {frozenset(own): row for row, own in rows.items() if not row.endswith(SELECTED_ROW)}
    last = {known.get(frozenset(own), name + LAST_ROW): own for name, own in ends.items()}
    added = {row: own for row, own in last.items() if frozenset(own) not in known}
    return _inserted(rows, added, {row: set(own) for row, own in added.items()}), list(last)


def _inserted(rows: Rows, added: Rows, sources: Mapping[str, set[str]]) -> Rows:
    """Return the rows with each added one after the last that holds any of its sources."""
    places = {row: float(at) for at, row in enumerate(rows)}
    for row in added:
        if row in rows:
            raise ConfigError(
                f"'{row}' is a model's name, and the tables need it. Rename the model"
            )
        places[row] = max(places[other] for other in rows if sources[row] & {*rows[other]}) + 0.5
    return dict(sorted((rows | added).items(), key=lambda each: places[each[0]]))
