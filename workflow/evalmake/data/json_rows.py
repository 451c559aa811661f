"""Rows from JSON, as lines or as one document. People give both either suffix."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalmake.data import limits
from evalmake.data.json_shapes import describe, document_rows
from evalmake.data.text import read_lines, read_text
from evalmake.data.values import Fields, TypedFloat, plain_fields
from evalmake.errors import EvalmakeError

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[\s\ufeff]*")
_MAX_INT_DIGITS = 4300  # Python converts no longer integer to or from text.


class _RepeatedKeyError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> Fields:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return fields


def _float(text: str) -> float | str:
    number = float(text)
    if repr(number) == text:
        return number
    return TypedFloat(text) if math.isfinite(number) else text


def _int(text: str) -> float | str:
    if text == "-0":
        return TypedFloat(text)
    return int(text) if len(text) <= _MAX_INT_DIGITS else text


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=_float,
    parse_int=_int,
    parse_constant=lambda text: None if text == "NaN" else text,
    strict=False,  # A tab typed inside a string can only mean a tab.
)


def read_json(
    path: Path, encoding: str | None, field: str | None, *, lone_object_is_row: bool
) -> Iterator[tuple[str, Fields]]:
    """Yield each row with its place. `lone_object_is_row` is for files that claim to be lines."""
    if field is None and _is_lines(path, encoding, lone_object_is_row):
        yield from _line_rows(path, encoding)
        return
    values = list(_document_values(path, encoding))
    if len(values) > 1 and field is not None:
        raise EvalmakeError(f"{path}: holds {len(values):,} JSON values, not one. Remove `field:`.")
    if len(values) == 1:
        document = values[0][1]
        if field is not None or not (lone_object_is_row and isinstance(document, dict)):
            values = document_rows(path, document, field)
    for place, value in values:
        yield place, plain_fields(_as_fields(value, path, place), path, place)


def _is_lines(path: Path, encoding: str | None, lone_object_is_row: bool) -> bool:
    """Tell lines from a document by whether the first two lines each start an object."""
    head = first = rest = ""
    for text in read_text(path, encoding):
        head = (head + text).lstrip("\ufeff \t\n")
        first, _, rest = head.partition("\n")
        if (rest := rest.lstrip("\ufeff \t\n")) or len(head) > limits.MAX_ROW_CHARS:
            break
    if not rest:
        return lone_object_is_row and first.startswith("{")
    return first.startswith("{") and first.rstrip().endswith("}") and rest[0] not in ",}"


def _line_rows(path: Path, encoding: str | None) -> Iterator[tuple[str, Fields]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        place = f"line {number}"
        try:
            fields = _as_fields(_DECODER.decode(line.rstrip()), path, place)
        except (ValueError, RecursionError) as error:
            raise _refusal(error, path, number) from None
        # Few lines can break these rules, and visiting every value would halve the speed.
        if _SURROGATE_ESCAPE.search(line) or line.count("[") + line.count("{") > limits.MAX_DEPTH:
            fields = plain_fields(fields, path, place)
        yield place, fields


def _document_values(path: Path, encoding: str | None) -> Iterator[tuple[str, object]]:
    """Yield the top-level values: one, or several as `jq` prints them."""
    parts, size = [], 0
    for part in read_text(path, encoding):
        parts.append(part)
        if (size := size + len(part)) > limits.MAX_DOCUMENT_CHARS:
            raise EvalmakeError(
                f"{path}: is longer than the limit of {limits.MAX_DOCUMENT_CHARS:,} characters "
                "for one JSON document. Save it as JSON Lines, which has no such limit."
            )
    text = "".join(parts)
    del parts
    number, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        number, start = number + text.count("\n", start, space.end()), space.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _refusal(error, path, error.lineno) from None
        except (ValueError, RecursionError) as error:
            raise _refusal(error, path, number) from None
        yield f"line {number}", value


def _as_fields(value: object, path: Path, place: str) -> Fields:
    if isinstance(value, dict):
        return value
    raise EvalmakeError(
        f"{path}, {place}: found {describe(value)} where a row should be. "
        'Write each row as an object, such as {"question": "..."}.'
    )


def _refusal(error: Exception, path: Path, number: int) -> EvalmakeError:
    if isinstance(error, json.JSONDecodeError):
        near = error.doc[max(error.pos - 25, 0) : error.pos + 25]
        return EvalmakeError(
            f"{path}, line {number}, column {error.colno}: invalid JSON near {near!r} "
            f"({error.msg.removesuffix(' at')}). JSON has straight double quotes, and no "
            "comments or trailing commas. If the file is not JSON, set `format:`."
        )
    if isinstance(error, RecursionError):
        return limits.too_deep(path, f"line {number}")
    return EvalmakeError(
        f"{path}, line {number}: the JSON that starts here has the key {error.args[0]!r} twice "
        "in one object. Rename or remove one."
    )
