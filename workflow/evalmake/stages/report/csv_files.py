"""Write a CSV file that a spreadsheet can open safely."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalmake.system.atomic import write_text
from evalmake.system.terminal import printable

_FORMULA = re.compile(r"\t|\s*[=+@＝＋－＠-]")
_NUMBER = re.compile(r"[+-]?[0-9.]+(e[+-]?[0-9]+)?")


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Return rows as CSV. Unknown values are empty, and text like a formula gets a leading `'`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_safe_value, row) for row in rows)
    return text.getvalue()


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    write_text(path, csv_text([columns, *([row.get(name) for name in columns] for row in rows)]))


def _safe_value(value: Any) -> Any:
    if not isinstance(value, str):
        return None if value != value else value
    if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + printable(value)
    return printable(value)
