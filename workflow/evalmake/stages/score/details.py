"""Keep the further keys that a user's scorer returns, as columns of the samples and as metrics.

Which keys there are is known only when every sample is scored, so they are added to the files then.
"""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evalmake.scorers.metric import Metric
from evalmake.scorers.scorer import Scored
from evalmake.stages.score.samples import IS_RETURNED
from evalmake.stages.score.spec import RETURNED
from evalmake.system.tables import read_batches, read_columns, write_batches

_MOST_KEYS = 50
_Key = tuple[str, str]  # a scorer's prefix, and a key that it returned


class Details:
    """Gathers the keys, item by item."""

    def __init__(self) -> None:
        self._values: dict[_Key, dict[int, float | str]] = {}  # by the sample's row
        self._sizes: list[int] = []  # each item's number of samples
        self._rows = 0
        self.notices: list[str] = []

    def add(self, scored: Scored) -> None:
        for prefix, samples in scored.details.items():
            for row, returned in enumerate(samples, self._rows):
                for key, value in returned.items():
                    self._add_value((prefix, _text(key)), row, _plain(value))
        self._sizes.append(len(scored.samples))
        self._rows += len(scored.samples)

    def write(self, samples: Path, values: Path, metrics: Sequence[Metric]) -> list[Metric]:
        """Add the keys to a cell's two files, and return a metric for each that holds numbers."""
        if not self._values:
            return []
        columns = {key: self._column(own) for key, own in self._values.items()}
        schema = pq.read_schema(samples)
        for key, column in columns.items():
            name = _free_name(key, schema.names)
            schema = schema.append(pa.field(name, column.type, metadata={IS_RETURNED: "true"}))
        write_batches(samples, schema, _widened(samples, columns.values(), schema))
        table, added = read_columns(values), []
        taken = {*table.column_names, *(metric.name for metric in metrics)}
        taken |= {metric.scorer + metric.name for metric in metrics}
        for key in (key for key, column in columns.items() if column.type == pa.float64()):
            metric = self._metric(key, taken)
            means, has_value = self._item_means(self._values[key])
            table = table.append_column(metric.column, pa.array(means))
            table = table.append_column(_known_column(key), pa.array(has_value))
            added.append(metric)
        write_batches(values, table.schema, table.to_batches())
        return added

    def _add_value(self, key: _Key, row: int, value: float | str | None) -> None:
        if value is None:
            return
        if key in self._values or len(self._values) < _MOST_KEYS:
            self._values.setdefault(key, {})[row] = value
        elif not self.notices:
            self.notices.append(
                f"only the first {_MOST_KEYS} keys that its scorers returned are kept, and not "
                f"`{key[1]}`. Return the rest as one mapping, under one key"
            )

    def _column(self, values: dict[int, float | str]) -> pa.Array:
        if all(isinstance(value, float) for value in values.values()):
            return pa.array([values.get(row) for row in range(self._rows)], pa.float64())
        texts = {row: str(value) for row, value in values.items()}
        return pa.array([texts.get(row) for row in range(self._rows)], pa.large_string())

    def _item_means(self, values: dict[int, float | str]) -> tuple[np.ndarray, np.ndarray]:
        """Return each item's mean or else 0, and a 1 for each item that has a mean."""
        items = np.repeat(np.arange(len(self._sizes)), self._sizes)[list(values)]
        counts = np.bincount(items, minlength=len(self._sizes))
        sums = np.bincount(items, np.array(list(values.values())), len(self._sizes))
        return sums / np.maximum(counts, 1), (counts > 0).astype(float)

    def _metric(self, key: _Key, taken: Collection[str]) -> Metric:
        """Return a key's metric. Whether more of it is better is not known."""
        values, name, per = self._values[key], _free_name(key, taken), None
        kind = "rate" if all(0 <= float(value) <= 1 for value in values.values()) else "mean"
        if len(values) < self._rows:
            kind, per = "ratio", _known_column(key)
            self.notices.append(
                f"`{name}` is over only the {len(values):,} of {self._rows:,} samples for which "
                "the scorer returned it"
            )
        column = f"{RETURNED}mean.{key[0]}{key[1]}"
        return Metric(name, kind, column, per, higher_is_better=None, scorer=key[0])


def _known_column(key: _Key) -> str:
    return f"{RETURNED}known.{key[0]}{key[1]}"


def _free_name(key: _Key, taken: Collection[str]) -> str:
    prefix, name = key
    while prefix + name in taken:
        name = RETURNED + name
    return prefix + name


def _widened(
    samples: Path, columns: Iterable[pa.Array], schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    start = 0
    for batch in read_batches(samples):
        more = [column.slice(start, len(batch)) for column in columns]
        yield pa.RecordBatch.from_arrays([*batch.columns, *more], schema=schema)
        start += len(batch)


def _plain(value: Any) -> float | str | None:
    """Return a number as a float, what is unknown as None, and anything else as text."""
    if hasattr(value, "tolist"):  # of NumPy or PyTorch
        value = value.tolist()
    if value is None:
        return None
    try:
        if isinstance(value, SupportsFloat):
            return float(value) if math.isfinite(value) else None
        if not isinstance(value, str):
            value = json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError, OverflowError):
        pass
    return _text(value)


def _text(value: object) -> str:
    return str(value).encode(errors="backslashreplace").decode()
