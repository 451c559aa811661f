"""Which delimiter a CSV file uses, and which line is its header.

`csv.Sniffer` always answers, and is wrong about one-column files. Here each delimiter is tried
on the first lines, and a file that can be read in two ways is refused.
"""

import csv
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalmake.data.table import Record, filled, find_header, is_blank, is_name
from evalmake.errors import EvalmakeError

_DELIMITERS = ",;\t|"


@dataclass(frozen=True, slots=True)
class Dialect:
    delimiter: str
    padded: bool  # A space follows every delimiter, and is no part of the cell.
    header_line: int


@dataclass(frozen=True, slots=True)
class _Trial:
    """The first lines of a file, as one delimiter splits them."""

    dialect: Dialect
    titles: list[Record]
    header: list[str]
    rows: list[list[str]]

    @property
    def fit(self) -> float:
        """The share of the rows that are as wide as the header."""
        width = max(column for column, name in enumerate(self.header, 1) if name.strip())
        fitting = sum(len(cells) >= width and not filled(cells[width:]) for cells in self.rows)
        return fitting / len(self.rows) if self.rows else 0

    @property
    def has_bare_titles(self) -> bool:
        """Whether there are lines above the header, and none of them holds the delimiter."""
        return {len(cells) for _, cells in self.titles} == {1}

    @property
    def has_clear_header(self) -> bool:
        """Whether some column holds mostly numbers or sentences, unlike the name above it."""
        columns = zip(*self.rows, strict=False)
        return self.fit > 0.5 and any(
            sum(not is_name(cell) for cell in filled(cells)) > len(cells) / 2 for cells in columns
        )


def choose_dialect(
    path: Path,
    lines: Sequence[str],
    *,
    usual: str,
    delimiter: str | None,
    header_line: int | None,
) -> Dialect:
    """Choose from the first lines. `usual` is the delimiter that the format's name suggests."""
    candidates = delimiter or usual + _DELIMITERS.replace(usual, "")
    trials = [_try_delimiter(lines, each, header_line) for each in candidates]
    tables = [each for each in trials if len(each.header) > 1 and not _splits_text(each, trials[0])]
    if not tables:
        return trials[0].dialect
    best = max(tables, key=lambda each: (each.fit > 0.5, -each.dialect.header_line, each.fit))
    rivals = [
        each.dialect.delimiter
        for each in tables
        if (each.dialect.header_line, each.fit) == (best.dialect.header_line, best.fit)
    ]
    if len(rivals) > 1 and best.fit == 1 and rivals[0] != "\t":
        settings = " or ".join(f"`delimiter: {json.dumps(each)}`" for each in rivals)
        raise EvalmakeError(
            f"{path}, line {best.dialect.header_line}: more than one character could separate "
            f"the columns. Set {settings}."
        )
    if _could_be_one_column(best, trials[0]):
        number, cells = best.titles[0]
        raise EvalmakeError(
            f"{path}, line {number}: {cells[0]!r} could be a title or the name of the only "
            f"column. Set `header_line: {best.dialect.header_line}` if it is a title, "
            f"or `header_line: {number}` if it is the header."
        )
    return best.dialect


def _splits_text(trial: _Trial, usual: _Trial) -> bool:
    """Whether a delimiter only cuts up the cells of a file of one column, such as `ls|wc`."""
    if not (trial.has_bare_titles and _is_one_column(usual)) or trial.has_clear_header:
        return False
    # Spreadsheets put titles over tables with the other delimiters, but never with `|`.
    return trial.dialect.delimiter == "|" or trial.fit <= 0.5


def _could_be_one_column(trial: _Trial, usual: _Trial) -> bool:
    """Whether what was taken for a title may as well be the header of a single column."""
    if not trial.has_bare_titles or trial.titles[-1][0] + 1 < trial.dialect.header_line:
        return False  # Empty cells beside a title, or a blank line below it, show what it is.
    if len(trial.titles) == 1 and trial.titles[0][1][0].isidentifier():
        return True
    is_mostly_titles = len(trial.titles) > len(trial.rows)
    return (_is_one_column(usual) or is_mostly_titles) and not trial.has_clear_header


def _is_one_column(trial: _Trial) -> bool:
    return all(len(cells) == 1 for cells in [trial.header, *trial.rows])


def _try_delimiter(lines: Sequence[str], delimiter: str, header_line: int | None) -> _Trial:
    """Split `lines`, which start at `header_line` if that is given, and find their header."""
    first = header_line or 1
    sample = _records(lines, delimiter, first, padded=False)
    index = 0 if header_line else find_header(sample)
    number = header_line or (sample[index][0] if sample else first)
    unquoted = re.sub(r'"[^"]*"', '"', "".join(lines[number - first :]))
    after_delimiters = set(re.findall(f"{re.escape(delimiter)}(.)", unquoted))
    # Under a lone first line, a space after each comma is a sign of prose, not of padding.
    if index and len(sample[0][1]) == 1 and sample[index][1][1].startswith(" "):
        index, number, after_delimiters = 0, sample[0][0], set()
    padded = after_delimiters == {" "} and delimiter in ",;|" and not index
    if padded:
        sample = _records(lines, delimiter, first, padded=True)
    header, *rows = [cells for _, cells in sample[index:]] or [[]]
    return _Trial(Dialect(delimiter, padded, number), sample[:index], header, rows)


def _records(lines: Sequence[str], delimiter: str, first: int, *, padded: bool) -> list[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded)
    records, number = [], first
    with suppress(csv.Error):  # The real reading reports it, with its place.
        for cells in reader:
            if not is_blank(cells):
                records.append((number, cells))
            number = first + reader.line_num
    return records
