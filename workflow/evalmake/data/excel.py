"""Rows from xlsx workbooks. Every cell is a string, as it would be in a CSV file."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import IO, Any

from evalmake.data import limits
from evalmake.data.compression import open_unpacked
from evalmake.data.table import SAMPLE_RECORDS, Record, find_header, is_blank, table_rows
from evalmake.data.values import Fields
from evalmake.errors import EvalmakeError, some, suggest

_EXCEL_ROWS = 1_048_576
_FIXED_POINT = re.compile(r"(?P<whole>0+)(\.(?P<fraction>0+))?(?P<percent>%?)")
_REMEDY = "Give each column with values a name, or set `header_line:` if the header is elsewhere."


def read_excel(
    path: Path, sheet: str | None, header_line: int | None
) -> Iterator[tuple[str, Fields]]:
    """Yield each row of one sheet with its place, such as "row 3"."""
    try:
        with open_unpacked(path) as stream:
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            limits.check_unpacked(path, size, "Save the sheet as CSV.")
            # openpyxl gives a cell's formula or its stored result, never both.
            books = _load(stream, data_only=True), _load(stream, data_only=False)
            name = _choose_sheet(path, books, sheet)
            if header_line is None:
                sample = list(islice(_records(path, books, name), SAMPLE_RECORDS))
                if not sample:
                    return
                header_line = sample[find_header(sample)][0]
            yield from table_rows(path, _records(path, books, name), header_line, "row", _REMEDY)
    except (EvalmakeError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever zip, XML or its own code raises.
        raise EvalmakeError(
            f"{path}: cannot be read as an xlsx workbook ({error}). Save it again as xlsx or "
            "CSV. If it is a zip archive, unpack it first."
        ) from error


def _load(stream: IO[bytes], *, data_only: bool) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They are about styles.
        book: Any = openpyxl.load_workbook(stream, read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    return book


def _choose_sheet(path: Path, books: tuple[Any, Any], stated: str | None) -> str:
    names: list[str] = [sheet.title for sheet in books[0].worksheets]
    if stated is not None:
        if stated not in names:
            raise EvalmakeError(f"{path}: `sheet: {stated}` is not there. {suggest(stated, names)}")
        return stated
    visible = [name for name in names if books[0][name].sheet_state == "visible"]
    used = [name for name in visible if any(_records(path, books, name))]
    if len(used) > 1:
        raise EvalmakeError(
            f"{path}: has several sheets: {some(used, 20)}. Choose one, as in `sheet: {used[0]}`."
        )
    return (used or names)[0]


def _records(path: Path, books: tuple[Any, Any], name: str) -> Iterator[Record]:
    rows = zip(books[0][name].iter_rows(), books[1][name].iter_rows(), strict=True)
    for number, (results, formulas) in enumerate(rows, 1):
        if number > _EXCEL_ROWS:
            raise ValueError(f"it has more than Excel's {_EXCEL_ROWS:,} rows")
        for result, formula in zip(results, formulas, strict=True):
            if formula.data_type == "f" and result.value is None and result.data_type != "str":
                raise EvalmakeError(
                    f"{path}, row {number}: cell {formula.coordinate} of sheet {name!r} has a "
                    "formula but no result. Open the workbook in a spreadsheet and save it."
                )
        cells = [_text(cell) for cell in results]
        if sum(map(len, cells)) > limits.MAX_ROW_CHARS:
            raise limits.row_too_long(path, f"row {number}")
        if not is_blank(cells):
            yield number, cells


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_text(value, cell.number_format)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    return re.sub(r"(_x000D_|\r)\n?", "\n", str(value))


def _number_text(value: float, number_format: str) -> str:
    """Restore the zeros and the percent sign that the cell shows, but never round to its format."""
    # Excel keeps 15 digits, and any beyond them are binary noise.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    shown = _FIXED_POINT.fullmatch(number_format)
    if not shown:
        return f"{number:f}"
    whole, _, fraction = f"{abs(number).scaleb(2 if shown['percent'] else 0):f}".partition(".")
    fraction = fraction.ljust(len(shown["fraction"] or ""), "0")
    digits = f"{whole.zfill(len(shown['whole']))}.{fraction}".removesuffix(".")
    return f"{'-' if number < 0 else ''}{digits}{shown['percent']}"
