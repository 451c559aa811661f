"""Write a table as floats. What is too wide goes on below, and what is too long in another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest

from evalmake.stages.report.latex.layout import GAP_PT, Layout, Line, best_layout
from evalmake.stages.report.latex.text import (
    SIZE_PT,
    SMALL_PT,
    escaped,
    one_line,
    paragraph,
    width,
    wrapped,
)
from evalmake.stages.report.paper.table import Cell, Table

_PAGE_HEIGHT_PT = 530  # a little under `article`'s
_LINE_PT, _RULES_PT, _SPACE_PT = 11, 24, 2
_FLOATS_HELD = 10  # LaTeX holds only so many back.
_STYLE = (
    rf"\fontsize{{{SIZE_PT}}}{{{_LINE_PT}}}\selectfont\setlength{{\tabcolsep}}{{{GAP_PT // 2}pt}}"
    rf"\def\sub{{\fontsize{{{SMALL_PT}}}{{{SMALL_PT + 2}}}\selectfont}}"
)


@dataclass(slots=True)
class _Float:
    height_pt: float = 0
    lines: list[str] = field(default_factory=list)
    columns: set[int] = field(default_factory=set)


def as_latex(table: Table, label: str, page_pt: float) -> str:
    """Return the table's floats. The first has `label`, and the others a number after it."""
    table = _with_metric_in_caption(table)
    layout = best_layout(table, page_pt)
    kind = "table*" if layout.spans_both_columns else "table"
    lines = [r"% Needs \usepackage{booktabs}. Set report.name to fix the label."]
    for number, each in enumerate(_floats(layout), 1):
        caption = paragraph(table.caption) if number == 1 else rf"Table~\ref{{{label}}}, continued."
        if number % _FLOATS_HELD == 0:
            lines.append(r"\clearpage")
        lines += [rf"\begin{{{kind}}}[tp]", r"\centering", rf"\caption{{{caption}}}"]
        lines += [rf"\label{{{label}{f'-{number}' if number > 1 else ''}}}", r"\smallskip", _STYLE]
        lines += each.lines
        for note in table.notes:
            if not note.columns or each.columns.intersection(note.columns):
                mark = rf"\textsuperscript{{{note.mark}}}" if note.mark else ""
                lines.append(
                    rf"\par\smallskip{{\sub\raggedright {mark}{paragraph(note.text)}\par}}"
                )
        lines.append(rf"\end{{{kind}}}")
    return "\n".join(lines) + "\n"


def _with_metric_in_caption(table: Table) -> Table:
    """Return the table with its metric stated once, if all its columns or rows have the same."""
    if len(units := set(table.units[table.leading :])) == 1 and (unit := units.pop()):
        return replace(table, units=(), caption=f"{table.caption} The metric is {unit}.")
    if "Metric" not in table.header[: table.leading]:
        return table
    at = table.header.index("Metric")
    if len(metrics := {row[at] for row in table.rows}) != 1 or not (metric := metrics.pop()):
        return table
    return replace(
        table,
        header=[*table.header[:at], *table.header[at + 1 :]],
        rows=[[*row[:at], *row[at + 1 :]] for row in table.rows],
        leading=table.leading - 1,
        caption=f"{table.caption} The metric is {metric}.",
    )


def _floats(layout: Layout) -> list[_Float]:
    """Return the floats that hold each block of columns. A block is split only if it must be."""
    room_pt, floats = _room(layout), list[_Float]()
    for block in layout.blocks():
        columns = [*layout.names, *block]
        head = list(_header(layout, columns))
        head_pt = _height(head) + _RULES_PT
        for body in _bodies(layout, columns, room_pt - head_pt):
            if not floats or floats[-1].height_pt + head_pt + _height(body) > room_pt:
                floats.append(_Float())
            last = floats[-1]
            last.lines += _tabular(layout.table, columns, head, body, follows=bool(last.lines))
            last.height_pt += head_pt + _height(body)
            last.columns.update(columns)
    return floats


def _bodies(layout: Layout, columns: Sequence[int], room_pt: float) -> Iterator[list[str]]:
    """Yield the lines of as many rows at a time as fit. Each part names its first row in full."""
    body: list[str] = []
    for before, row in pairwise([(), *layout.table.rows]):
        lines = _row(layout, columns, row, before)
        if body and _height([*body, *lines]) > room_pt:
            yield body
            body, lines = [], _row(layout, columns, row, ())
        body += lines
    yield body


def _room(layout: Layout) -> float:
    """Return the height that a float's caption and notes leave, at sizes up to 12 points."""

    def lines(text: str, size: int) -> int:
        return math.ceil(1.1 * width(text, size) / layout.page_pt)

    notes = sum(3 + (SMALL_PT + 2) * lines(note.text, SMALL_PT) for note in layout.table.notes)
    return max(_PAGE_HEIGHT_PT - 20 - 14.5 * lines(layout.table.caption, 12) - notes, 150)


def _height(lines: Sequence[str]) -> float:
    return _LINE_PT * len(lines) + _SPACE_PT * sum(r"\addlinespace" in line for line in lines)


def _tabular(
    table: Table, columns: Sequence[int], head: list[str], body: list[str], follows: bool
) -> list[str]:
    sides = "".join("l" if table.is_text(column) else "r" for column in columns)
    start = (r"\par\medskip" if follows else "") + rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}"
    return [start, r"\toprule", *head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]


def _header(layout: Layout, columns: Sequence[int]) -> Iterator[str]:
    titles, units = zip(*(layout.title(at, layout.title_pt(at)) for at in columns), strict=True)
    tallest = max(map(len, titles))
    yield from _side_by_side([[Line("", 0)] * (tallest - len(own)) + own for own in titles])
    yield from _side_by_side(units)


def _row(
    layout: Layout, columns: Sequence[int], row: Sequence[Cell], before: Sequence[Cell]
) -> list[str]:
    """Return a row's lines. Names that the row before has too are not repeated."""
    outer = range(layout.table.leading - 1)
    same = sum(row[: at + 1] == before[: at + 1] for at in outer)
    cells = [layout.lines(row[at], at) if at >= same else [] for at in columns]
    heading = _heading(layout, row[: layout.headed], len(columns)) if same < layout.headed else []
    first, *rest = [*heading, *_side_by_side(cells)]
    if before and (rest or (outer and not same)):
        first = rf"\addlinespace[{_SPACE_PT}pt] {first}"
    return [first, *rest]


def _heading(layout: Layout, names: Sequence[Cell], columns: int) -> list[str]:
    text = one_line(", ".join(map(str, filter(None, names))))
    return [
        rf"\multicolumn{{{columns}}}{{@{{}}l@{{}}}}{{\itshape {escaped(line)}}} \\"
        for line in wrapped(text, layout.page_pt * 0.9)  # Italics are a little wider.
    ]


def _side_by_side(cells: Sequence[Sequence[Line]]) -> Iterator[str]:
    for line in zip_longest(*cells, fillvalue=Line("", 0)):
        yield " & ".join(each.source for each in line) + r" \\"
