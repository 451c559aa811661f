"""Parquet files, written and read a batch at a time so that no stage holds all its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from evalmake.system.atomic import replacing

BATCH_ROWS = 2048
BATCH_LENGTH = 4_000_000  # characters and tokens, at which a batch of long rows ends sooner
T = TypeVar("T")
Row = dict[str, Any]


def batched(values: Iterable[T], size: int = BATCH_ROWS) -> Iterator[list[T]]:
    iterator = iter(values)
    while batch := list(islice(iterator, size)):
        yield batch


def batched_by_size(
    values: Iterable[T], size_of: Callable[[T], tuple[int, int]]
) -> Iterator[list[T]]:
    """Yield batches that fit in memory. `size_of` gives a value's rows and its length."""
    batch: list[T] = []
    rows = length = 0
    for value in values:
        batch.append(value)
        own_rows, own_length = size_of(value)
        rows, length = rows + own_rows, length + own_length
        if rows >= BATCH_ROWS or length >= BATCH_LENGTH:
            yield batch
            batch, rows, length = [], 0, 0
    if batch:
        yield batch


def row_batches(schema: pa.Schema, rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield batches of rows, whose length is that of the schema's large strings and lists."""
    is_large = pa.types.is_large_string, pa.types.is_large_list
    large = [field.name for field in schema if any(test(field.type) for test in is_large)]

    def size_of(row: Row) -> tuple[int, int]:
        return 1, sum(len(value) for name in large if (value := row.get(name)) is not None)

    return batched_by_size(rows, size_of)


def write_batches(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> int:
    """Write the file atomically, and return its number of rows."""
    count = 0
    with (
        replacing(path) as temporary,
        pq.ParquetWriter(temporary, schema, compression="zstd") as out,
    ):
        for batch in batches:
            out.write_batch(batch)
            count += len(batch)
    return count


def write_rows(path: Path, schema: pa.Schema, rows: Iterable[Row]) -> int:
    batches = (
        pa.RecordBatch.from_pylist(batch, schema=schema) for batch in row_batches(schema, rows)
    )
    return write_batches(path, schema, batches)


def read_batches(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group, columns=columns, use_threads=False).to_batches()


def read_table_rows(path: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    for batch in read_batches(path, columns):
        yield from batch.to_pylist()


def read_columns(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """Read whole columns into an Arrow table. `pq.read_table` would import pandas."""
    with pq.ParquetFile(path) as file:
        return file.read(columns)
