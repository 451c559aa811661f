"""Choose how to lay a table out: one column wide if it can be, and never wider than the page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from evalmake.stages.report.latex.text import SIZE_PT, SMALL_PT, escaped, one_line, width, wrapped
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.paper.table import Cell, Table

GAP_PT = 8  # between columns
_COLUMN_PT = 218  # ACL's, the narrowest of the usual two-column styles
_MOST_STACKED_IN_A_COLUMN = 12  # rows
_LEAST_TITLE_PT = 52
# How much of the page's width a column of text may take, before its lines are broken.
_TEXT_SHARES = (0.6, 0.45, 0.36, 0.3)
_SHARE_IF_SPLIT = 0.34


@dataclass(frozen=True, slots=True)
class Line:
    """One line of one cell."""

    source: str
    width: float


@dataclass(frozen=True, slots=True)
class Layout:
    table: Table
    page_pt: float  # the width that it must fit
    stacked: bool  # Intervals go under their scores, not beside them.
    headed: bool = False  # The leading columns but the last become headings over their rows.
    text_pt: float = math.inf

    @property
    def names(self) -> list[int]:
        """Return the columns that begin each block."""
        return list(range(self.table.leading))[-1 if self.headed else 0 :]

    @property
    def spans_both_columns(self) -> bool:
        return self.page_pt > _COLUMN_PT

    def lines(self, cell: Cell, column: int) -> list[Line]:
        if isinstance(cell, Entry):
            return _entry_lines(cell, self.stacked)
        text = one_line(cell)
        if column >= self.table.leading:  # A setting, such as a stop string, may be in any script.
            text = text.replace("…", "...").encode("ascii", "backslashreplace").decode()
        return _text_lines(text, self.text_pt, SIZE_PT)

    def title(self, column: int, most_pt: float) -> tuple[list[Line], list[Line]]:
        """Return the lines of a column's title with its footnote marks, and those of its unit."""
        table = self.table
        *lines, last = _text_lines(one_line(table.header[column]), most_pt, SIZE_PT)
        if marks := ",".join(table.marks(column)):
            last = Line(
                rf"{last.source}\textsuperscript{{{marks}}}", last.width + width(marks, SMALL_PT)
            )
        unit = table.units[column] if table.units else ""
        return [*lines, last], _text_lines(one_line(unit), most_pt, SMALL_PT) if unit else []

    def title_pt(self, column: int) -> float:
        """Return the width at which a column's title is broken: about that of its cells."""
        cells = {row[column] for row in self.table.rows}
        widest = max((line.width for c in cells for line in self.lines(c, column)), default=0)
        return max(widest, _LEAST_TITLE_PT)

    def column_pt(self, column: int) -> float:
        cells = {row[column] for row in self.table.rows}
        title, unit = self.title(column, self.title_pt(column))
        lines = [*title, *unit, *(line for cell in cells for line in self.lines(cell, column))]
        return max(line.width for line in lines)

    def blocks(self) -> list[list[int]]:
        """Return the columns in as few runs as fit the page, each about as wide as the others."""
        room = self.page_pt - sum(self.column_pt(at) + GAP_PT for at in self.names) + GAP_PT
        others = range(self.table.leading, len(self.table.header))
        widths = {at: self.column_pt(at) + GAP_PT for at in others}
        fewest = _packed(widths, room)
        tighter = (_packed(widths, room * share / 10) for share in range(5, 10))
        return next((runs for runs in tighter if len(runs) == len(fewest)), fewest)

    def fits(self) -> bool:
        columns = [*self.names, *range(self.table.leading, len(self.table.header))]
        return sum(self.column_pt(at) + GAP_PT for at in columns) - GAP_PT <= self.page_pt


def best_layout(table: Table, page_pt: float) -> Layout:
    """Return the plainest layout that fits in one block, or else one that goes on below."""
    split = Layout(table, page_pt, True, True, page_pt * _SHARE_IF_SPLIT)
    return next((each for each in _layouts(table, page_pt) if each.fits()), split)


def _layouts(table: Table, page_pt: float) -> Iterator[Layout]:
    column_pt = min(_COLUMN_PT, page_pt)
    yield Layout(table, column_pt, stacked=False)
    if len(table.rows) <= _MOST_STACKED_IN_A_COLUMN:
        yield Layout(table, column_pt, stacked=True)
    for headed in (False, True)[: table.leading]:
        yield Layout(table, page_pt, False, headed)
    yield Layout(table, page_pt, True, True)
    for share in _TEXT_SHARES:
        yield Layout(table, page_pt, True, True, page_pt * share)


def _packed(widths: dict[int, float], room: float) -> list[list[int]]:
    runs: list[list[int]] = [[]]
    for column, own in widths.items():
        if runs[-1] and sum(widths[at] for at in runs[-1]) + own > room:
            runs.append([])
        runs[-1].append(column)
    return runs


def _text_lines(text: str, most_pt: float, size: int) -> list[Line]:
    start = r"\sub " if size == SMALL_PT else ""
    return [Line(start + escaped(line), width(line, size)) for line in wrapped(text, most_pt, size)]


def _entry_lines(entry: Entry, stacked: bool) -> list[Line]:
    text, spread = (each.replace("-", "−") for each in (entry.value, entry.brackets))
    source = rf"\textbf{{{escaped(text)}}}" if entry.bold else escaped(text)
    value = Line(source, width(text, SIZE_PT, entry.bold))
    if not spread:
        return [value]
    inside = escaped(spread).replace("{[}", "[").replace("{]}", "]")
    small = Line(rf"{{\sub {inside}}}", width(spread, SMALL_PT))
    if stacked:
        return [value, small]
    return [Line(f"{value.source} {small.source}", value.width + width(" ") + small.width)]
