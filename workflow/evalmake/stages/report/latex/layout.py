"""Choose how to lay a table out: one column wide if it can be, and never wider than the page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from evalmake.stages.report.latex.text import SIZE_PT, SMALL_PT, escaped, one_line, width, wrapped
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.paper.table import Cell, Table

GAP_PT = 8  # between columns
_COLUMN_PT = 218  # ACL's, the narrowest of the usual two-column styles
_MOST_STACKED_IN_A_COLUMN = 12  # rows
_WIDE_TITLE_PT, _NARROW_TITLE_PT = 90, 52  # at which a title is broken, if its cells are narrower
# How much of the page's width a column of text may take, before its lines are broken.
_TEXT_SHARES = (0.6, 0.45, 0.4, 0.35, 0.3)
_ZEROS = str.maketrans("123456789", "0" * 9)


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
    headed: int = 0  # So many of the leading columns become headings over their rows.
    text_pt: float = math.inf
    least_title_pt: float = _WIDE_TITLE_PT

    @property
    def names(self) -> list[int]:
        """Return the columns that begin each block."""
        return list(range(self.headed, self.table.leading))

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
        return max(widest, self.least_title_pt)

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

    def line_count(self) -> int:
        """Return how many lines the rows take, in all blocks."""
        return sum(
            max(len(self.lines(row[at], at)) for at in (*self.names, *block))
            for block in self.blocks()
            for row in self.table.rows
        )


def best_layout(table: Table, page_pt: float) -> Layout:
    """Return the plainest layout that fits in one block, or else the one with the fewest lines."""
    # Digits are equally wide, so a long table has few rows that differ in their widths.
    shapes = dict.fromkeys(tuple(map(_zeroed, row)) for row in table.rows)
    is_short = len(table.rows) <= _MOST_STACKED_IN_A_COLUMN
    return replace(_best(replace(table, rows=list(shapes)), page_pt, is_short), table=table)


def _zeroed(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return cell.translate(_ZEROS)
    interval = cell.interval and (
        cell.interval[0].translate(_ZEROS),
        cell.interval[1].translate(_ZEROS),
    )
    return Entry(cell.value.translate(_ZEROS), interval, cell.bold, cell.deviation)


def _best(table: Table, page_pt: float, is_short: bool) -> Layout:
    if whole := next((each for each in _unbroken(table, page_pt, is_short) if each.fits()), None):
        return whole
    broken = [
        Layout(table, page_pt, stacked, table.leading - 1, page_pt * share, _NARROW_TITLE_PT)
        for stacked in (False, True)
        for share in _TEXT_SHARES
    ]
    fitting = [each for each in broken if each.fits()]
    # Half of the page is left for a block's other column, which may be text too.
    return min(
        fitting or [each for each in broken if each.text_pt < page_pt / 2], key=Layout.line_count
    )


def _unbroken(table: Table, page_pt: float, is_short: bool) -> Iterator[Layout]:
    """Yield the layouts that break no name, from the plainest."""
    column_pt = min(_COLUMN_PT, page_pt)
    shapes = [(column_pt, False, 0), (column_pt, True, 0)] if is_short else [(column_pt, False, 0)]
    shapes += [(page_pt, s, headed) for s in (False, True) for headed in range(table.leading)]
    for shape in shapes:
        for title_pt in (_WIDE_TITLE_PT, _NARROW_TITLE_PT):
            yield Layout(table, *shape, least_title_pt=title_pt)


def _packed(widths: dict[int, float], room: float) -> list[list[int]]:
    runs: list[list[int]] = [[]]
    for column, own in widths.items():
        if runs[-1] and sum(widths[at] for at in runs[-1]) + own > room:
            runs.append([])
        runs[-1].append(column)
    return runs


@lru_cache(maxsize=4096)
def _text_lines(text: str, most_pt: float, size: int) -> list[Line]:
    start = r"\sub " if size == SMALL_PT else ""
    return [Line(start + escaped(line), width(line, size)) for line in wrapped(text, most_pt, size)]


@lru_cache(maxsize=4096)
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
