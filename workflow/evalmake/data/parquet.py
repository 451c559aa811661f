"""Rows from Parquet files."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalmake.data import limits
from evalmake.data.compression import open_unpacked
from evalmake.data.values import Fields, plain_fields
from evalmake.errors import EvalmakeError

# Few, because a value that the file stores once may be repeated in every row of a batch.
_BATCH_ROWS = 32


def read_parquet(path: Path) -> Iterator[tuple[str, Fields]]:
    """Yield each row with its place, such as "row 3"."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    number = 0
    try:
        with open_unpacked(path) as stream:
            file = pq.ParquetFile(stream)
            _check_layout(path, file)
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                _check_sizes(path, batch, number)
                for values in zip(*map(_values, batch.columns), strict=True):
                    number += 1
                    fields = dict(zip(batch.schema.names, values, strict=True))
                    yield f"row {number}", plain_fields(fields, path, f"row {number}")
    except MemoryError:  # Arrow's own is also an ArrowException, but is no sign of damage.
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
        where = f", after row {number}" if number else ""
        raise EvalmakeError(
            f"{path}{where}: cannot be read as Parquet ({error}). Copy or export it again."
        ) from error


def _check_layout(path: Path, file: Any) -> None:
    for name, count in Counter(file.schema_arrow.names).items():
        if count > 1:
            raise EvalmakeError(f"{path}: has {count} columns named {name!r}. Rename them.")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    limits.check_unpacked(path, size, "If that is intended, save it without compression.")


def _check_sizes(path: Path, batch: Any, rows_before: int) -> None:
    if batch.nbytes > limits.MAX_ROW_CHARS:
        for index in range(batch.num_rows):
            if batch.slice(index, 1).nbytes > limits.MAX_ROW_CHARS:
                raise limits.row_too_long(path, f"row {rows_before + index + 1}")


def _values(column: Any) -> list[object]:
    import pyarrow as pa

    # Widened directly, a 32-bit 0.1 would appear in prompts as 0.10000000149011612.
    if column.type == pa.float32():
        column = column.cast(pa.string()).cast(pa.float64())
    if "arrow.json" in str(column.type):
        return [_decoded(value, column.type) for value in column.to_pylist()]
    return list(column.to_pylist())


def _decoded(value: Any, kind: Any) -> object:
    """Parse the JSON text in which `datasets` stores values of mixed types, at any depth."""
    if value is None:
        return None
    if getattr(kind, "extension_name", None) == "arrow.json":
        return json.loads(value)
    if isinstance(value, dict):
        return {field.name: _decoded(value[field.name], field.type) for field in kind}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_decoded(each, kind.value_type) for each in value]
    return value
