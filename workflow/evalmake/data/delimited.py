"""Rows from CSV and TSV files. Every cell is a string, as typed."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from evalmake.data import limits
from evalmake.data.dialect import Dialect, choose_dialect
from evalmake.data.table import SAMPLE_RECORDS, Record, table_rows
from evalmake.data.text import read_lines
from evalmake.data.values import Fields
from evalmake.errors import EvalmakeError

_EXCEL_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n?', re.IGNORECASE)
_SAMPLE_CHARS = 1_000_000


def read_delimited(
    path: Path, format: str, encoding: str | None, delimiter: str | None, header_line: int | None
) -> Iterator[tuple[str, Fields]]:
    """Yield each row with its place, such as "line 3". What is not stated is worked out."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_CHARS))
    delimiter = _stated_delimiter(path, delimiter)
    lines = read_lines(path, encoding)
    opening = next(lines, "")
    if separator := _EXCEL_SEPARATOR.fullmatch(opening):
        delimiter, opening = delimiter or separator[1], "\n"
    first = header_line or 1
    lines = islice(chain([opening], lines), first - 1, None)
    sample = _sample(lines)
    if header_line is None and not "".join(sample).strip():
        return

    usual = "," if format == "csv" else "\t"
    quoted = format != "plain-tsv"
    dialect = choose_dialect(
        path,
        sample if quoted else [line.replace('"', "'") for line in sample],
        usual=usual,
        delimiter=delimiter if quoted else delimiter or usual,
        header_line=header_line,
    )
    body = islice(chain(sample, lines), dialect.header_line - first, None)
    remedy = (
        f"Give each row one cell per column, and put double quotes around a cell that holds "
        f"{json.dumps(dialect.delimiter)} or a line break. If the separator or the header was "
        "mistaken, set `delimiter:` or `header_line:`."
    )
    records = _records(path, body, dialect, quoted)
    yield from table_rows(path, records, dialect.header_line, "line", remedy)


def _stated_delimiter(path: Path, delimiter: str | None) -> str | None:
    if delimiter in ("\\t", "tab"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
        raise EvalmakeError(
            f"{path}: `delimiter: {json.dumps(delimiter)}` cannot separate cells. "
            'Give one character, such as ";" or "\\t".'
        )
    return delimiter


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size, count = [], 0, 0
    for line in lines:
        sample.append(line)
        size, count = size + len(line), count + (not line.isspace())
        if count >= SAMPLE_RECORDS or size >= _SAMPLE_CHARS:
            break
    return sample


def _records(path: Path, lines: Iterable[str], dialect: Dialect, quoted: bool) -> Iterator[Record]:
    number, size = dialect.header_line, 0

    def measured() -> Iterator[str]:
        nonlocal size
        for line in lines:
            if (size := size + len(line)) > limits.MAX_ROW_CHARS:
                raise limits.row_too_long(path, f"line {number}", "Look for an unclosed quote.")
            yield line

    reader = csv.reader(
        measured(),
        delimiter=dialect.delimiter,
        skipinitialspace=dialect.padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    try:
        for cells in reader:
            yield number, cells
            number, size = dialect.header_line + reader.line_num, 0
    except csv.Error as error:
        problem = "is never closed" if "end of data" in str(error) else "is closed mid-cell"
        setting = (
            "If quotes are ordinary text in this file, set `format: plain-tsv`."
            if dialect.delimiter == "\t"
            else f"If the separator is not {json.dumps(dialect.delimiter)}, set `delimiter:`."
        )
        raise EvalmakeError(
            f"{path}, line {number}: a quote that opens a cell in this row {problem}. Put quotes "
            f'around the whole cell, and write each quote inside it twice (""). {setting}'
        ) from error
