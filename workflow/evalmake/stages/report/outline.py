"""What the report is told of the experiment."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Outline:
    rows: dict[str, list[str]]  # the tables' rows, each with its model or its seeds
    baseline: str  # a row
    models: dict[str, dict[str, Any]]  # each one's `path`, `citation` and `license`
    tasks: dict[str, dict[str, Any]]  # each one's `data`, `prompt` and `config.tasks.About`

    # `config.report.Report`
    title: str
    metrics: dict[str, list[str]]
    labels: dict[str, str]
    digits: int
    figures: bool
    max_samples: int
    organization: str

    skipped: list[str] = field(default_factory=list)  # a sentence for each checkpoint left out
    repeated: list[str] = field(default_factory=list)  # set by `analyse`; see `seeds`

    def seeds(self, row: str) -> list[str]:
        """Return the models that a row averages. Of those with the same weights, one counts."""
        if row not in self.rows:  # It is one seed of some row.
            return [row]
        return [model for model in self.rows[row] if model not in self.repeated]

    def label(self, name: str) -> str:
        """Return the name to show for a model or a task. A sweep's steps take its label."""
        run, at, step = name.partition("@")
        return self.labels.get(name, self.labels.get(run, run) + at + step)

    def row_label(self, row: str) -> str:
        seeds = len(self.seeds(row))
        return f"{self.label(row)} ({seeds} seeds)" if seeds > 1 else self.label(row)
