"""One model's results in the store, as the runner reads and writes them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from evalmake.models.resolved import ResolvedModel
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.store.requests import Generation, Likelihood, Result
from evalmake.store.retractions import holders, retract
from evalmake.store.writer import SegmentWriter


class StoredResults:
    """Finds and adds one model's results. It opens the store only when first used.

    `name` labels the model in `evalmake cache`, and `tags` join each record's `made_by`. With
    `replace`, earlier records are not found, and those that get a successor are marked invalid.
    """

    def __init__(
        self,
        store: Store,
        model: ResolvedModel,
        name: str,
        tags: Mapping[str, str] | None = None,
        replace: bool = False,
    ) -> None:
        self._store, self._identity, self._replace = store, model.identity, replace
        self._about, self._tags = {"name": name, **model.parts}, dict(tags or {})
        self._index: Index | None = None
        self._writer: SegmentWriter | None = None
        self._added: set[bytes] = set()  # kept only by a store that is also read or replaced

    def find(self, keys: Sequence[str]) -> dict[str, Result]:
        """Return the results that are stored under any of the keys."""
        wanted = [key.encode() for key in keys]
        if self._index is None or not self._added.isdisjoint(wanted):
            self._retract_replaced()
            self._index = Index(self._store, self._identity)
        if self._replace:
            wanted = [key for key in wanted if key in self._added]
        positions = self._index.find(np.array(wanted, KEY))
        results = map(_result, self._index.records(positions[positions >= 0]))
        return {result.key: result for result in results}

    def add(self, result: Result, made_by: dict[str, Any]) -> None:
        if self._writer is None:
            self._writer = SegmentWriter(self._store, self._identity, self._about)
        self._writer.append(result, made_by | self._tags)
        if self._index is not None or self._replace:
            self._added.add(result.key.encode())

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._retract_replaced()

    def _retract_replaced(self) -> None:
        """Mark replaced records as invalid. Their successors are written, so none is lost."""
        if self._replace and self._writer:
            earlier = holders(self._store, self._identity, self._added)
            earlier.pop(self._writer.path.name, None)
            retract(self._store, self._identity, earlier)


def _result(record: dict[str, Any]) -> Result:
    kind = Generation if "text" in record else Likelihood
    return kind(
        **{field.name: record[field.name] for field in fields(kind) if field.name in record}
    )
