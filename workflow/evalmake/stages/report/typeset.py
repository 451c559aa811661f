"""Set a table as Markdown or CSV. In each, names stay text whatever they hold."""

import re

from evalmake.stages.report.csv_files import csv_text
from evalmake.stages.report.latex.text import one_line
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.paper.table import Cell, Table


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line(text))


def as_markdown(table: Table) -> str:
    columns = range(len(table.header))
    titles = [
        markdown_text(title) + _raised(",".join(table.marks(at)))
        for at, title in enumerate(_titles(table))
    ]
    rules = [":--" if table.is_text(at) else "--:" for at in columns]
    lines = [
        f"| {' | '.join(row)} |"
        for row in (titles, rules, *(map(_markdown, r) for r in table.rows))
    ]
    notes = [_raised(note.mark) + markdown_text(note.text) for note in table.notes]
    return "\n\n".join(["\n".join(lines), markdown_text(table.caption), *notes]) + "\n"


def as_csv(table: Table) -> str:
    """Return a table as CSV. An entry's spread, and whether it is bold, get their own columns."""
    columns: list[list[object]] = []
    for at, title in enumerate(_titles(table)):
        cells = [row[at] for row in table.rows]
        entries = [cell for cell in cells if isinstance(cell, Entry)]
        columns.append([title, *([entry.value for entry in entries] or cells)])
        if any(entry.interval for entry in entries):
            for side, word in enumerate(("low", "high")):
                columns.append(
                    [f"{title} {word}", *(e.interval and e.interval[side] for e in entries)]
                )
        if any(entry.deviation for entry in entries):
            columns.append([f"{title} std", *(entry.deviation for entry in entries)])
        if any(entry.bold for entry in entries):
            columns.append([f"{title} bold", *(int(entry.bold) for entry in entries)])
    return csv_text(zip(*columns, strict=True))


def _raised(mark: str) -> str:
    return f"<sup>{mark}</sup>" if mark else ""


def _titles(table: Table) -> list[str]:
    units = table.units or [""] * len(table.header)
    return [f"{a}: {b}" if b else a for a, b in zip(table.header, units, strict=True)]


def _markdown(cell: Cell) -> str:
    if isinstance(cell, str):
        return markdown_text(cell)
    value = f"**{cell.value}**" if cell.bold else markdown_text(cell.value)
    return f"{value} {cell.brackets}".strip()
