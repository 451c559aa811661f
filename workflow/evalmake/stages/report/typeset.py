"""Set a table as LaTeX, Markdown or CSV. In each, names stay text whatever they hold."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evalmake.stages.report.csv_files import csv_text
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.tables import Cell, Table
from evalmake.system.tables import batched
from evalmake.system.terminal import printable

# What fits a page. A larger table goes on in further floats.
_COLUMNS, _ROWS = 4, 40
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "↓": r"$\downarrow$"}
)


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]|:(?=//)|(?<=www)\.", r"\\\g<0>", _one_line(text))


def as_latex(name: str, table: Table) -> str:
    leading, others = range(table.leading), range(table.leading, len(table.header))
    floats = [
        _float(table, [*leading, *columns], rows)
        for columns in list(batched(others, _COLUMNS)) or [[]]
        for rows in list(batched(table.rows, _ROWS)) or [[]]
    ]
    lines = [r"% Needs \usepackage{booktabs}."]
    for number, tabular in enumerate(floats):
        caption = rf"Table~\ref{{tab:{name}}}, continued." if number else latex_text(table.caption)
        label = f"{name}-{number + 1}" if number else name
        if number % 10 == 9:  # LaTeX holds only so many floats back.
            lines.append(r"\clearpage")
        lines += [r"\begin{table}[tbp]", r"\centering\small", r"\setlength{\tabcolsep}{4pt}"]
        lines += [rf"\caption{{{caption}}}", rf"\label{{tab:{label}}}", r"\smallskip"]
        lines += [*tabular, r"\end{table}"]
    return "\n".join(lines) + "\n"


def as_markdown(_: str, table: Table) -> str:
    rules = [":--" if at < table.leading else "--:" for at in range(len(table.header))]
    rows = [map(markdown_text, _titles(table)), rules, *(map(_markdown, r) for r in table.rows)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", markdown_text(table.caption)]) + "\n"


def as_csv(_: str, table: Table) -> str:
    """Return a table as CSV. An entry's interval, and whether it is bold, get their own columns."""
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
        if any(entry.bold for entry in entries):
            columns.append([f"{title} bold", *(int(entry.bold) for entry in entries)])
    return csv_text(zip(*columns, strict=True))


SETTERS = {"tex": as_latex, "md": as_markdown, "csv": as_csv}


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _titles(table: Table) -> list[str]:
    units = table.units or [""] * len(table.header)
    return [f"{a}: {b}" if b else a for a, b in zip(table.header, units, strict=True)]


def _float(table: Table, columns: Sequence[int], rows: Iterable[Sequence[Cell]]) -> Iterator[str]:
    def line(cells: Sequence[Cell], size: str = "") -> str:
        return " & ".join(size + _latex(cells[at]) for at in columns) + r" \\"

    yield rf"\begin{{tabular}}{{{''.join('l' if at < table.leading else 'r' for at in columns)}}}"
    yield from (r"\toprule", line(table.header))
    if table.units:
        yield line(table.units, r"\scriptsize ")
    yield from (r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}")


def _latex(cell: Cell) -> str:
    if isinstance(cell, str):
        return latex_text(cell)
    value = rf"\textbf{{{latex_text(cell.value)}}}" if cell.bold else latex_text(cell.value)
    interval = rf" {{\scriptsize {cell.brackets}}}" if cell.interval else ""
    return (value + interval).replace("-", "$-$")


def _markdown(cell: Cell) -> str:
    if isinstance(cell, str):
        return markdown_text(cell)
    value = f"**{cell.value}**" if cell.bold else markdown_text(cell.value)
    return f"{value} {cell.brackets}".strip()
