"""What the report is told of the experiment."""

from dataclasses import dataclass, field
from typing import Any

from evalmake.config.variants import Variant
from evalmake.stages.report.names import LAST_ROW, SELECTED_ROW, checkpoints
from evalmake.stages.report.sweeps import Choice


@dataclass(frozen=True, slots=True)
class Outline:
    rows: dict[str, list[str]]  # those that tables show, each with its model or its seeds
    every_row: dict[str, list[str]]  # as curves and CSV files have them, whatever `report.rows` is
    baseline: str  # a row
    models: dict[str, dict[str, Any]]  # each one's `path`, `citation` and `license`
    tasks: dict[str, dict[str, Any]]  # each one's `data`, `prompt` and `config.tasks.About`

    # `config.report.Report`
    title: str
    name: str  # in LaTeX's labels
    metrics: dict[str, list[str]]  # by task, with a varied task's given to each of its variants
    averages: dict[str, list[str]]  # each one's tasks, with a varied task as its reference
    labels: dict[str, str]
    bold: str
    spread: str
    digits: int
    table_width_pt: float
    figures: bool
    max_samples: int
    max_page_mb: int
    organization: str

    choices: list[Choice] = field(default_factory=list)  # one for each run with `select`
    steps: dict[str, int] = field(default_factory=dict)  # of checkpoints whose names have none
    # Each varied task's variants, by their names as tasks. The first is the reference.
    ablations: dict[str, dict[str, Variant]] = field(default_factory=dict)
    side_tasks: list[str] = field(default_factory=list)  # which get no column in the main table

    skipped: list[str] = field(default_factory=list)  # a sentence for each checkpoint left out
    repeated: list[str] = field(default_factory=list)  # set by `analyse`; see `seeds`

    def seeds(self, row: str) -> list[str]:
        """Return the models that a row averages. Of those with the same weights, one counts."""
        if row not in self.every_row:  # It is one seed of some row.
            return [row]
        if row.endswith((SELECTED_ROW, LAST_ROW)) and row not in self.models:
            return self.every_row[row]
        return [model for model in self.every_row[row] if model not in self.repeated]

    def validation_tasks(self, row: str) -> list[str]:
        """Return the tasks on which a row's checkpoints were chosen. It gets no score on those."""
        names = dict.fromkeys(choice.by for choice in self.choices if choice.row == row)
        return [task for name in names if name for task in self.averages.get(name, [name])]

    def label(self, name: str) -> str:
        """Return the name to show for a model or a task. A sweep's steps take its label."""
        if name not in self.labels and name.endswith(SELECTED_ROW):
            stands_alone = len(self.rows) < len(self.every_row)
            return self.label(name.removesuffix(SELECTED_ROW)) + (
                "" if stands_alone else SELECTED_ROW
            )
        run, at, step = name.partition("@")
        return self.labels.get(name, self.labels.get(run, run) + at + step)

    def variant_label(self, task: str) -> str:
        """Return the name to show for a variant among those of its task."""
        variant = next(own[task] for own in self.ablations.values() if task in own)
        parts = [self.labels.get(f"{variant.of}@{variant.name}", variant.name), variant.point]
        return self.labels.get(task) or ", ".join(filter(None, parts))

    def task_label(self, task: str) -> str:
        """Return the name to show for a task where other tasks' variants may stand beside it."""
        for name, variants in self.ablations.items():
            if task in variants:
                return f"{self.label(name)} ({self.variant_label(task)})"
        return self.label(task)

    def column_label(self, task: str) -> str:
        """Return a column's title. A reference goes by its task's, unless others have columns."""
        for name, (reference, *others) in self.ablations.items():
            if task == reference and task not in self.labels and {*others} <= {*self.side_tasks}:
                return self.label(name)
        return self.labels.get(task) or self.task_label(task)

    def row_label(self, row: str) -> str:
        seeds = len(self.seeds(row))
        return f"{self.label(row)} ({seeds} seeds)" if seeds > 1 else self.label(row)

    def training_steps(self) -> dict[str, tuple[str, int | None]]:
        """Return the run and the step of each row that is a checkpoint. None is an unknown step."""
        found: dict[str, tuple[str, int | None]] = {}
        for row, checkpoint in checkpoints(self.every_row).items():
            recorded = {self.steps.get(model) for model in self.seeds(row)}
            if checkpoint.step is not None:
                found[row] = checkpoint.run, checkpoint.step
            elif row in self.models or not row.endswith(LAST_ROW):
                found[row] = checkpoint.run, recorded.pop() if len(recorded) == 1 else None
        return found
