"""The main table's footnotes: where rows were not run alike, and what a name stands for."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from string import ascii_lowercase

from evalmake.errors import some
from evalmake.stages.report.analysis.selection import Overlap
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.paper.protocols import model_names
from evalmake.stages.report.paper.table import Footnote
from evalmake.stages.report.protocol import HEADINGS

_COMPARED = ("mode", "shots", "sampling", "max_tokens", "system", "chat_template_args")
_MOST_NAMED = 3


def footnotes(findings: Findings, tasks: Sequence[str]) -> list[Footnote]:
    """Return the notes of a table whose columns, after the first, are these tasks or averages."""
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(tasks, 1):
        for text in (*column_notes(findings, name), *_protocol_notes(findings, name)):
            columns.setdefault(text, []).append(column)
    marks = ("".join(each) for size in count(1) for each in product(ascii_lowercase, repeat=size))
    marked = [Footnote(text, next(marks), own) for text, own in columns.items()]
    return [*marked, *map(Footnote, row_notes(findings))]


def unlike_protocols(findings: Findings, task: str) -> str | None:
    """Return how a task's rows differ in their protocols, or None if they do not."""
    parts = protocol_differences(findings, task).items()
    return " and in ".join(f"{title} ({how})" if how else title for title, how in parts) or None


def protocol_differences(findings: Findings, task: str) -> dict[str, str]:
    """Return the settings in which a task's rows are known to differ, each with who had what."""
    outline = findings.outline
    shown = {model for row in outline.rows for model in outline.seeds(row)}
    cells = [cell for cell in findings.scored if cell.task == task and cell.model in shown]
    rows = {cell.model: _settings(cell) for cell in cells}
    found = {}
    for key in _COMPARED:
        holders: dict[object, list[str]] = {}
        for model, row in rows.items():
            holders.setdefault(row[key], []).append(model)
        if len(holders.keys() - {None}) > 1:
            names = {value: model_names(outline, own, list(rows)) for value, own in holders.items()}
            found[HEADINGS[key].lower()] = "; ".join(
                f"{'unknown' if value is None else value} for {some(own, _MOST_NAMED)}"
                for value, own in names.items()
            )
    if len({row["stop"] for row in rows.values()} - {None}) > 1:
        found["stop strings"] = ""
    return found


def _settings(cell: Scored) -> dict[str, str | int | None]:
    row = cell.protocol.row()
    if row["shots"] and cell.counts.get("prompts_truncated"):
        row["shots"] = f"up to {row['shots']} in shortened prompts"
    if row["sampling"] is None:  # Of answers made elsewhere, only their number is known.
        row["sampling"] = f"n={cell.protocol.samples}" if cell.protocol.samples > 1 else None
    return row


def _protocol_notes(findings: Findings, name: str) -> Iterator[str]:
    for task in findings.outline.averages.get(name, [name]):
        if differences := unlike_protocols(findings, task):
            yield f"Rows differ in {differences}."


def column_notes(findings: Findings, name: str) -> Iterator[str]:
    """Yield what a task's or an average's title stands for, and which items were selected on."""
    outline = findings.outline
    tasks = outline.averages.get(name, [name])
    if name in outline.averages:
        yield f"The mean of {some(_averaged(findings, tasks), 20)}, which count equally."
    for varied, variants in outline.ablations.items():
        if name in variants and outline.column_label(name) == outline.label(varied):
            yield f"The reference variant: {outline.variant_label(name)}."
    if any(choice.row in outline.rows for choice in outline.choices):
        yield from (
            _overlap_note(outline, each) for each in findings.overlaps if each.task in tasks
        )


def _averaged(findings: Findings, tasks: Sequence[str]) -> list[str]:
    """Return the labels of an average's tasks, with their metrics unless all have the same one."""
    shown = [(task, metric.name) for task, metric in findings.headlines if task in tasks]
    firsts = dict(reversed(shown)) if len({name for _, name in shown}) > 1 else {}
    labels = {task: findings.outline.column_label(task) for task in tasks}
    return [f"{label} ({firsts[t]})" if t in firsts else label for t, label in labels.items()]


def _overlap_note(outline: Outline, overlap: Overlap) -> str:
    task, by = map(outline.column_label, (overlap.task, overlap.by))
    shared = f"{overlap.shared:,} of the {overlap.items:,} items of {task}"
    return f"{shared} are also in {by}, on which checkpoints were chosen."


def row_notes(findings: Findings) -> Iterator[str]:
    """Yield how the checkpoints of the selected rows were chosen."""
    outline, rows = findings.outline, dict[str, dict[str, None]]()
    for choice in (choice for choice in outline.choices if choice.row in outline.rows):
        by = choice.by and outline.column_label(choice.by)
        how = f"best checkpoint on {by}" if by else "last checkpoint"
        rows.setdefault(how, {})[outline.label(choice.row)] = None
    for how, labels in rows.items():
        yield f"{some(labels)}: each run's {how}."
