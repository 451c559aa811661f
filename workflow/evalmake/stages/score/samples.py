"""The columns of `results/samples/MODEL/TASK.parquet`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evalmake.system.tables import Row

SAMPLES = {
    "id": pa.string(),
    "sample": pa.int32(),
    "prompt": pa.large_string(),
    "response": pa.large_string(),
    "finish_reason": pa.string(),
    "extracted": pa.large_string(),
    "target": pa.large_string(),
    "score": pa.float64(),
    "outcome": pa.string(),
    "rule": pa.string(),
    "stop": pa.string(),
    "prompt_truncated": pa.bool_(),
    "prompt_tokens": pa.int32(),
    "output_tokens": pa.int32(),
    "choices": pa.list_(pa.large_string()),
    "group": pa.string(),
    "key": pa.string(),
    "answered_by": pa.string(),
}
MESSAGES = "messages_json"  # the column that has a whole conversation
IS_RETURNED = b"evalmake.returned"  # a key of the metadata of a column that a user's scorer added
_TYPES = {
    ("bool",): pa.bool_(),
    ("int",): pa.int64(),
    ("float",): pa.float64(),
    ("float", "int"): pa.float64(),
    ("strings",): pa.list_(pa.large_string()),
}


class SampleColumns:
    """The usual columns, a scorer's own, and then the fields of the data's row.

    A field whose name is taken is called `row.NAME`. One of mixed or nested types is JSON text.
    """

    def __init__(
        self, own: Mapping[str, pa.DataType], field_types: Mapping[str, list[str]]
    ) -> None:
        columns = SAMPLES | dict(own)
        self._fields = {}
        for field, names in field_types.items():
            column = field
            while column in columns:
                column = f"row.{column}"
            kind = _TYPES.get(tuple(name for name in names if name != "NoneType"))
            columns[column] = kind or pa.large_string()
            self._fields[field] = column, kind
        self.schema = pa.schema(columns)

    @property
    def field_columns(self) -> dict[str, str]:
        """Return the column that holds each field of the data's rows."""
        return {field: column for field, (column, _) in self._fields.items()}

    def of_item(self, item: Row) -> Row:
        """The values that all samples of an item share."""
        targets = item["targets"]
        target = _text(targets[0] if len(targets) == 1 else targets or None)
        row = {"target": target, "choices": item["choices"] or None, "group": item["group"]}
        for field, value in json.loads(item["fields"]).items():
            column, kind = self._fields[field]
            widened = kind == pa.float64() and value is not None
            row[column] = float(value) if widened else value if kind else _text(value)
        return row


def returned_columns(samples: Path) -> list[str]:
    """Return the columns that hold further keys of a user's scorer."""
    return [each.name for each in pq.read_schema(samples) if IS_RETURNED in (each.metadata or {})]


def _text(value: Any) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
