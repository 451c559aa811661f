"""Answer a stream of rendered prompts in order: from the store, or else from an engine."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from evalmake.api.engine_process import EngineProcess
from evalmake.errors import EvalmakeError
from evalmake.models.description import Description
from evalmake.requests import Failure, Request, parse_decoding, values_of
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.store.retractions import holders, retract
from evalmake.store.writer import SegmentWriter
from evalmake.tables import Row

_AHEAD = 4096  # prompts that may wait behind the first unanswered one


@dataclass
class Answering:
    """Each row gains its `record`, and `cached`. `engine_for` gives an engine to fit the rows."""

    store: Store
    model: Description
    engine_for: Callable[[list[Row], bool], EngineProcess | None]
    force: bool
    unanswered: dict[bytes, list[Row]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._index = Index(self.store, self.model.identity)
        self._engine: EngineProcess | None = None
        self._writer: SegmentWriter | None = None
        self._written: set[bytes] = set()

    def in_order(self, batches: Iterator[list[list[Row]]]) -> Iterator[list[Row]]:
        """A batch has several prompts, each as the rows of its samples."""
        waiting: deque[list[Row]] = deque()
        try:
            while True:
                while waiting and all("record" in row for row in waiting[0]):
                    yield waiting.popleft()
                if len(waiting) < _AHEAD and (batch := next(batches, None)):
                    waiting += batch
                    self._ask([row for rows in batch for row in rows])
                elif waiting:
                    self._take_answer()
                else:
                    return
        finally:
            if self._writer:
                self._writer.close()
                self._void_forced()

    def _ask(self, rows: list[Row]) -> None:
        if any(row["key"] in self._written for row in rows):
            self._void_forced()
            self._index = Index(self.store, self.model.identity)
        positions = self._index.find(np.array([row["key"] for row in rows], KEY))
        if self.force:
            positions[[row["key"] not in self._written for row in rows]] = -1
        records, new = self._index.records(positions[positions >= 0]), []
        for row, position in zip(rows, positions, strict=True):
            if position >= 0:
                row |= {"record": next(records), "cached": True}
            else:
                new += [row] * (row["key"] not in self.unanswered)
        if new:
            self._send(list({row["key"]: row for row in new}.values()), rows)
        else:
            self._expect(rows)

    def _send(self, new: list[Row], rows: list[Row]) -> None:
        # An engine that is too small for these must finish its work before it is replaced.
        while not (engine := self.engine_for(new, bool(self.unanswered))):
            self._expect([row for row in rows if row["key"] in self.unanswered])
            self._take_answer()
        self._engine, adapter = engine, self.model.folders.adapter
        self._expect(rows)
        engine.send([_request(row, adapter) for row in new])

    def _expect(self, rows: list[Row]) -> None:
        for row in rows:
            if "record" not in row and "cached" not in row:
                row["cached"] = False
                self.unanswered.setdefault(row["key"], []).append(row)

    def _take_answer(self) -> None:
        assert self._engine
        answer = self._engine.receive()
        rows = self.unanswered.pop(answer.key.encode())
        if isinstance(answer, Failure):
            raise EvalmakeError(f"{rows[0]['prompt']!r:.80} got no answer: {answer.error}")
        if not self._writer:
            about = {"name": "evalmake.generate", **self.model.parts}
            self._writer = SegmentWriter(self.store, self.model.identity, about)
        self._writer.append(answer, self._engine.made_by)
        self._written.add(answer.key.encode())
        for row in rows:
            row["record"] = values_of(answer)

    def _void_forced(self) -> None:
        """Only after the new records are written, so that a failure loses none."""
        if self.force and self._writer:
            earlier = holders(self.store, self.model.identity, self._written)
            earlier.pop(self._writer.path.name, None)
            retract(self.store, self.model.identity, earlier)


def _request(row: Row, adapter: str | None) -> Request:
    decoding = parse_decoding(row["decoding"])
    return Request(row["key"].decode(), row["tokens"].tolist(), decoding, row["seed"], adapter)
