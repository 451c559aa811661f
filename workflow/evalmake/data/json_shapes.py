"""Where the rows are in a JSON document."""

import re
import reprlib
from pathlib import Path

from evalmake.data.values import Fields
from evalmake.errors import EvalmakeError, some, suggest

_ONE_ROW = "If the object is itself one row, set `format: jsonl`."
# An object that holds a list of objects may be a file of rows or one row. Only its keys tell.
_HOLDS_ROWS = re.compile(r"(?i)data(set)?|rows|records|items|examples|instances|samples|questions")
_DESCRIBES_FILE = re.compile(
    r"(?i).*(version|name|title|description|meta(data)?|info|licen[cs]e|source|split|count|total)"
)
_FIELD_OF_ROW = re.compile(r"(?i)question|prompt|problem|input|text|answer|target|output|label")
_SPEAKERS = ("system", "developer", "user", "human", "assistant", "gpt")


def document_rows(path: Path, document: object, field: str | None) -> list[tuple[str, object]]:
    """List the rows of an array, an object keyed by id, or an object that wraps an array."""
    if field is not None:
        document = _descend(path, document, field)
    if isinstance(document, dict) and not _is_keyed(document):
        document = _unwrap(path, document, f"{field}." if field else "")
    if isinstance(document, dict):
        _check_keyed(path, document, field)
        document = [_with_id(key, fields) for key, fields in document.items()]
    if not isinstance(document, list):
        where = "" if field is None else f" under `field: {field}`"
        raise EvalmakeError(
            f"{path}: found {describe(document)}{where}, where a list of objects should be."
        )
    return [(f"row {number}", value) for number, value in enumerate(document, 1)]


def describe(value: object) -> str:
    if value is None:
        return "null"
    kind = "list" if isinstance(value, list) else "text" if isinstance(value, str) else "value"
    return f"the {kind} {reprlib.repr(value)}"


def _descend(path: Path, document: object, field: str) -> object:
    """Follow `field`, in which dots lead into nested objects unless a key holds them."""
    keys = [field] if isinstance(document, dict) and field in document else field.split(".")
    for key in keys:
        if not isinstance(document, dict):
            raise EvalmakeError(
                f"{path}: `field: {field}` needs an object with the key {key!r}, but found "
                f"{describe(document)}. Correct or remove `field:`."
            )
        if key not in document:
            raise EvalmakeError(f"{path}: `field: {field}` is not there. {suggest(key, document)}")
        document = document[key]
    return document


def _unwrap(path: Path, document: Fields, prefix: str) -> list[object]:
    """Return the list of rows inside an object, or the object itself if it is one row."""
    lists = [key for key, value in document.items() if _is_rows(value)]
    chats = [key for key in lists if _is_chat(document[key])]
    if chats and not any(_HOLDS_ROWS.fullmatch(key) for key in lists if key not in chats):
        return [document]
    if len(lists) == 1:
        key, others = lists[0], document.keys() - lists
        wraps = _HOLDS_ROWS.fullmatch(key) or all(map(_DESCRIBES_FILE.fullmatch, others))
        if wraps and not any(map(_FIELD_OF_ROW.fullmatch, others)):
            return list(document[key])
        raise EvalmakeError(
            f"{path}: {key!r} could hold the rows, or be a field of a single row. If it holds "
            f"them, set `field: {prefix}{key}`. {_ONE_ROW}"
        )
    if lists:
        raise EvalmakeError(
            f"{path}: holds several lists of rows: {some(lists)}. "
            f"Choose one, as in `field: {prefix}{lists[0]}`."
        )
    if not any(isinstance(value, list | dict) for value in document.values()):
        return [document]
    raise EvalmakeError(
        f"{path}: found an object with the keys {some(map(repr, document))}, and no list of "
        f"objects among them. Name the key that holds the rows with `field:`. {_ONE_ROW}"
    )


def _check_keyed(path: Path, document: Fields, field: str | None) -> None:
    """Refuse an object of objects that may be something other than rows keyed by id."""
    inner = [name for fields in document.values() for name in fields]
    if inner and all(name.isdigit() for name in inner):
        raise EvalmakeError(
            f"{path}: holds the columns {some(document)} in place of rows, as pandas writes by "
            'default. Save it with `to_json(orient="records")`.'
        )
    if field is not None:
        return
    # Rows have fields in common. Objects that have none may be a header and a body.
    have_common_fields = len(set(inner)) < len(inner)
    for key, fields in document.items():
        nested = [isinstance(value, dict) or _is_rows(value) for value in fields.values()]
        if nested and all(nested) and not have_common_fields:
            raise EvalmakeError(
                f"{path}: {key!r} could be a row's id, or could hold the rows. Name the key that "
                f"holds them, as in `field: {key}`, or save the rows as a list. {_ONE_ROW}"
            )
    are_unlike = len(document) > 1 and not have_common_fields
    if are_unlike or any(map(_FIELD_OF_ROW.fullmatch, document)):
        raise EvalmakeError(
            f"{path}: {some(map(repr, document))} could be the ids of rows, or the fields of a "
            f"single row. If they are ids, save the rows as a list. {_ONE_ROW}"
        )


def _with_id(key: str, fields: Fields) -> Fields:
    has_id = any(name.strip().lower() == "id" for name in fields)
    return fields if has_id else {"id": key, **fields}


def _is_keyed(document: Fields) -> bool:
    return all(isinstance(value, dict) for value in document.values())


def _is_chat(values: list[object]) -> bool:
    """Whether a list opens with a chat message, in OpenAI's form or ShareGPT's."""
    first = values[0]
    return isinstance(first, dict) and first.get("role", first.get("from")) in _SPEAKERS


def _is_rows(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)
