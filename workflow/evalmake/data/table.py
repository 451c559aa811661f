"""A header and the rows under it, for CSV files and spreadsheets alike."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from evalmake.data.values import Fields
from evalmake.errors import EvalmakeError, some

# The number of the line or row on which the cells start, and the cells.
Record = tuple[int, list[str]]
SAMPLE_RECORDS = 100
_NAME = re.compile(r"(?=.*[^\W\d])[^\n]{0,59}[^\n.?!。？]")


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()


def filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def is_name(cell: str) -> bool:
    """Whether a cell could name a column: it is short, has a letter and is no sentence."""
    return bool(_NAME.fullmatch(cell.strip()))


def find_header(sample: Sequence[Record]) -> int:
    """Say which of the first non-blank records is the header.

    It is the first, unless that is a title: narrower than the table below it, which must
    start with something like column names. A title of several cells also needs a blank line
    below it, or it could be a header over rows that are too long.
    """
    widths = Counter(len(filled(cells)) for _, cells in sample[1:])
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    for index, (number, cells) in enumerate(sample[:-1]):
        names = filled(cells)
        if len(names) < max(usual, 2):
            continue
        if index == 0 or not all(map(is_name, names)):
            return 0
        above = sample[:index]
        is_title = all(len(filled(title)) == 1 for _, title in above)
        # An empty first name is what pandas and R write above their index.
        is_indexed = not above[0][1][0].strip() and cells[0].strip()
        return index if (is_title or number > above[-1][0] + 1) and not is_indexed else 0
    return 0


def table_rows(
    path: Path, records: Iterable[Record], header: int, unit: str, remedy: str
) -> Iterator[tuple[str, Fields]]:
    """Name the cells of each record below the one numbered `header`, skipping blank ones.

    `unit` is "line" or "row". `remedy` says how to mend a row that does not fit the header.
    """
    records = iter(records)
    heading = next((cells for number, cells in records if number == header), [])
    names = _names(path, heading, f"{unit} {header}")
    unnamed = [index for index, name in enumerate(names) if not name]
    for number, cells in records:
        if is_blank(cells):
            continue
        place = f"{unit} {number}"
        if unit == "row":  # A spreadsheet stores nothing after a row's last value.
            cells += [""] * (len(names) - len(cells))
        if len(cells) != len(names) and (len(cells) < len(names) or filled(cells[len(names) :])):
            raise EvalmakeError(
                f"{path}, {place}: found {len(cells)} cell(s), {reprlib.repr(cells)}, but the "
                f"header on {unit} {header} has {len(names)}: {some(names)}. {remedy}"
            )
        if cells == heading and len(names) > 1:
            raise EvalmakeError(f"{path}, {place}: repeats the header. Remove this {unit}.")
        fields = dict(zip(names, cells, strict=False))
        if unnamed:
            del fields[""]
            # Values under a first column with no name are an index, which is not data.
            for index in unnamed:
                if index and cells[index].strip():
                    raise EvalmakeError(
                        f"{path}, {place}: found {reprlib.repr(cells[index])} in column "
                        f"{index + 1}, which has no name on {unit} {header}. Name it. {remedy}"
                    )
        yield place, fields


def _names(path: Path, heading: list[str], place: str) -> list[str]:
    names = [cell.strip() for cell in heading]
    while names and not names[-1]:
        names.pop()
    if not names:
        raise EvalmakeError(
            f"{path}, {place}: no header starts here. Set `header_line:` to the number of the "
            "line with the column names, counting from 1."
        )
    name, count = Counter(filled(names)).most_common(1)[0]
    if count > 1:
        raise EvalmakeError(
            f"{path}, {place}: the header has {reprlib.repr(name)} {count} times. Give each column "
            "its own name, or set `header_line:` if the header is elsewhere."
        )
    return names
