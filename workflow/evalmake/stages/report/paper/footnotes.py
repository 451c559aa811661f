"""The main table's footnotes: where rows were not run alike, and what a name stands for."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from string import ascii_lowercase

from evalmake.errors import some
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.paper.protocols import model_names
from evalmake.stages.report.paper.table import Footnote

_COMPARED = {"mode": "mode", "shots": "shots", "sampling": "sampling", "max_tokens": "token limit"}
_MOST_NAMED = 3


def footnotes(findings: Findings, tasks: Sequence[str]) -> list[Footnote]:
    """Return the notes of a table whose columns, after the first, are these tasks or averages."""
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(tasks, 1):
        for text in _column_notes(findings, name):
            columns.setdefault(text, []).append(column)
    marks = ("".join(each) for size in count(1) for each in product(ascii_lowercase, repeat=size))
    marked = [Footnote(text, next(marks), own) for text, own in columns.items()]
    return [*marked, *map(Footnote, _selection_notes(findings))]


def unlike_protocols(findings: Findings, task: str) -> str | None:
    """Return how a task's rows differ in mode, shots or sampling, or None if they do not."""
    outline = findings.outline
    shown = {model for row in outline.rows for model in outline.seeds(row)}
    cells = [cell for cell in findings.scored if cell.task == task and cell.model in shown]
    rows = {cell.model: _settings(cell) for cell in cells}
    parts = []
    for key, title in _COMPARED.items():
        holders: dict[object, list[str]] = {}
        for model, row in rows.items():
            holders.setdefault(row[key], []).append(model)
        if len(holders.keys() - {None}) > 1:
            names = {value: model_names(outline, own, list(rows)) for value, own in holders.items()}
            each = (
                f"{'unknown' if value is None else value} for {some(own, _MOST_NAMED)}"
                for value, own in names.items()
            )
            parts.append(f"{title} ({'; '.join(each)})")
    if len({row["stop"] for row in rows.values()} - {None}) > 1:
        parts.append("stop strings")
    return " and in ".join(parts) or None


def _settings(cell: Scored) -> dict[str, str | int | None]:
    row = cell.protocol.row()
    if row["shots"] and cell.counts.get("prompts_truncated"):
        row["shots"] = f"up to {row['shots']} in shortened prompts"
    if row["sampling"] is None:  # Of answers made elsewhere, only their number is known.
        row["sampling"] = f"n={cell.protocol.samples}" if cell.protocol.samples > 1 else None
    return row


def _column_notes(findings: Findings, name: str) -> Iterator[str]:
    outline = findings.outline
    tasks = outline.averages.get(name, [name])
    if name in outline.averages:
        labels = (column_title(findings, task) for task in tasks)
        yield f"The mean of {some(labels, 20)}, which count equally."
    for variants in outline.ablations.values():
        if name in variants and column_title(findings, name) != outline.label(name):
            yield f"The reference variant: {outline.variant_label(name)}."
    for task in tasks:
        if differences := unlike_protocols(findings, task):
            yield f"Rows differ in {differences}."


def column_title(findings: Findings, task: str) -> str:
    """Return a task's label. A reference goes by its task's, unless other variants are shown."""
    outline = findings.outline
    for name, (reference, *others) in outline.ablations.items():
        if task == reference and task not in outline.labels and {*others} <= {*outline.side_tasks}:
            return outline.label(name)
    return outline.label(task)


def _selection_notes(findings: Findings) -> Iterator[str]:
    outline, rows = findings.outline, dict[str, dict[str, None]]()
    for choice in (choice for choice in outline.choices if choice.row in outline.rows):
        how = f"best checkpoint on {outline.label(choice.by)}" if choice.by else "last checkpoint"
        rows.setdefault(how, {})[outline.label(choice.row)] = None
    for how, labels in rows.items():
        yield f"{some(labels)}: each run's {how}."
