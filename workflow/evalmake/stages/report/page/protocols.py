"""Each cell's protocol, as the page shows it."""

from evalmake.stages.report.findings import Findings
from evalmake.stages.report.protocol import HEADINGS, Protocol
from evalmake.stages.report.tables import Cell, Table

_SHOWN = (
    *("mode", "shots", "sampling", "max_tokens", "stop", "scorer", "task_version"),
    *("engine", "dtype", "quantization", "seed", "limit"),
)
_MOST_NAMED = 3  # A task's commonest protocol has its models counted, if they are more.
_CAPTION = (
    "How each model was run on each task. Models that were run alike share a row. A dash is for "
    "what does not apply or is not known. `protocol.csv` has every cell, with the hashes of its "
    "weights and data."
)


def protocol_line(protocol: Protocol) -> str:
    """Return what is known of a protocol, in one line."""
    known = {name: text for name, text in _texts(protocol).items() if text}
    return " · ".join(f"{HEADINGS[name].lower()}: {text}" for name, text in known.items())


def protocol_table(findings: Findings) -> Table:
    """Return a row for each protocol of each task. A column with no values is left out."""
    outline = findings.outline
    stated = [(cell, _texts(cell.protocol)) for cell in findings.scored]
    columns = [name for name in _SHOWN if any(texts[name] for _, texts in stated)]
    by_task: dict[str, dict[tuple[str, ...], list[str]]] = {task: {} for task in outline.tasks}
    for cell, texts in stated:
        values = tuple(texts[name] or "–" for name in columns)
        by_task[cell.task].setdefault(values, []).append(outline.label(cell.model))
    rows: list[list[Cell]] = []
    for task, protocols in by_task.items():
        by_size = sorted(protocols.items(), key=lambda each: len(each[1]))
        for at, (values, models) in enumerate(by_size, 1):
            names = ", ".join(models)
            if at == len(by_size) and len(models) > _MOST_NAMED:
                names = f"{'the other' if at > 1 else 'all'} {len(models):,}"
            rows.append([outline.task_label(task), names, *values])
    return Table(["Task", "Models", *(HEADINGS[name] for name in columns)], rows, 2, _CAPTION)


def _texts(protocol: Protocol) -> dict[str, str]:
    row = protocol.row()
    return {name: "" if row[name] in (None, "[]") else str(row[name]) for name in _SHOWN}
