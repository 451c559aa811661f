"""The rows of a data file, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalmake.data.compression import check_unpacks
from evalmake.data.delimited import read_delimited
from evalmake.data.excel import read_excel
from evalmake.data.formats import FORMATS, choose_format
from evalmake.data.json_rows import read_json
from evalmake.data.parquet import read_parquet
from evalmake.errors import EvalmakeError


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # "line 12" or "row 3", for messages.
    fields: dict[str, Any]  # JSON types only.


def read_rows(
    path: Path,
    *,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    field: str | None = None,
) -> Iterator[Row]:
    """Yield the rows one by one. The arguments are the config's settings of the same names.

    A file that is damaged, ambiguous or without rows raises `EvalmakeError` during iteration.
    """
    try:
        _check_exists(path)
        check_unpacks(path)
        format = choose_format(path, format)
        _check_settings(
            path,
            format,
            encoding=encoding,
            delimiter=delimiter,
            header_line=header_line,
            sheet=sheet,
            field=field,
        )
        if header_line is not None and header_line < 1:
            raise EvalmakeError(f"{path}: found `header_line: {header_line}`. Lines count from 1.")
        if format == "parquet":
            rows = read_parquet(path)
        elif format == "xlsx":
            rows = read_excel(path, sheet, header_line)
        elif format in ("json", "jsonl"):
            rows = read_json(path, encoding, field, lone_object_is_row=format == "jsonl")
        else:
            rows = read_delimited(path, format, encoding, delimiter, header_line)
        place = None
        for place, fields in rows:
            yield Row(place, fields)
    except OSError as error:
        raise EvalmakeError(f"{path}: cannot be read: {error.strerror or error}.") from error
    except MemoryError:
        raise EvalmakeError(
            f"{path}: there is too little memory to read it. Give the job more, or save the "
            "rows as JSON Lines, which is read one row at a time."
        ) from None
    if place is None:
        hint = (
            " A table needs a header and a row below it."
            if "header_line" in FORMATS[format]
            else ""
        )
        raise EvalmakeError(f"{path}: has no rows.{hint}")


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise EvalmakeError(f"{path}: no such file. Relative paths start at {Path.cwd()}.")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise EvalmakeError(f"{path}: is {kind}. Name one data file.")


def _check_settings(path: Path, format: str, **settings: object) -> None:
    for name, value in settings.items():
        if value is not None and name not in FORMATS[format]:
            raise EvalmakeError(
                f"{path}: `{name}:` does not apply to {format} files. Remove it, or set `format:` "
                "if the file is something else."
            )
