"""Answer a stream of requests: look each up, send the missing ones to an engine, store the results.

The workflow, the Python API and load tests all ask for work this way.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from evalmake.engines.interface import Engine
from evalmake.engines.retries import run_with_retries
from evalmake.engines.stored import StoredResults
from evalmake.store.requests import Event, Failure, FirstToken, Request, Result

_MOST_HITS_HELD = 4096  # while the engine is reading the stream, and so cannot yield them


@dataclass(frozen=True, slots=True)
class Batch:
    """Requests that are looked up together. An engine forms batches of its own."""

    requests: Sequence[Request]
    store: StoredResults | None = None  # None neither reads nor writes any store
    known_missing: bool = False  # the caller has just looked them up


@dataclass(frozen=True, slots=True)
class Hit:
    """A result that came from the store."""

    result: Result


class Runner:
    """Runs one stream. It asks for an engine only when a request is missing from the store.

    `engine_for` returns an engine that can take the given requests. `fits` says whether the running
    one can take more. If not, that engine finishes its work, and `engine_for` is called again.
    """

    def __init__(
        self,
        engine_for: Callable[[Sequence[Request]], Engine],
        fits: Callable[[Sequence[Request]], bool] = lambda _: True,
    ) -> None:
        self._engine_for, self._fits = engine_for, fits
        self._hits: deque[Hit] = deque()
        self._unsent: list[Request] = []
        self._unanswered: dict[str, StoredResults | None] = {}

    @property
    def has_work_in_flight(self) -> bool:
        return len(self._unanswered) > len(self._unsent)

    def run(self, batches: Iterable[Batch | None]) -> Iterator[Hit | Event]:
        """Yield each request's outcome as it is known, in any order. A result is stored first.

        The stream is read only as the engine has room, so it may be endless, and may depend on
        earlier outcomes: a None in it means "nothing just now, ask again". None is yielded between
        steps, so that the caller can stop. A request whose key is in flight shares that outcome.
        """
        stream = iter(batches)
        for batch in stream:
            self._look_up(batch)
            while self._hits:
                yield self._hits.popleft()
            while self._unsent:
                yield from self._generate(self._engine_for(self._unsent), stream)
            yield None

    def _look_up(self, batch: Batch | None) -> None:
        if batch is None:
            return
        found = {}
        if batch.store and not batch.known_missing:
            found = batch.store.find([request.key for request in batch.requests])
            self._hits += map(Hit, found.values())
        for request in batch.requests:
            if request.key not in found and request.key not in self._unanswered:
                self._unanswered[request.key] = batch.store
                self._unsent.append(request)

    def _generate(self, engine: Engine, stream: Iterator[Batch | None]) -> Iterator[Hit | Event]:
        for event in run_with_retries(engine, self._missing(stream)):
            while self._hits:
                yield self._hits.popleft()
            if event is not None and not isinstance(event, FirstToken):
                if event.key not in self._unanswered:
                    continue  # A likelihood that is made of several calls can fail in each.
                store = self._unanswered.pop(event.key)
                if store and not isinstance(event, Failure):
                    store.add(event, engine.made_by)
            yield event
        while self._hits:
            yield self._hits.popleft()

    def _missing(self, stream: Iterator[Batch | None]) -> Iterator[Request | None]:
        """Yield requests for one engine, until the stream ends or a batch does not fit it."""
        yield from self._take_unsent()
        for batch in stream:
            self._look_up(batch)
            if self._unsent and not self._fits(self._unsent):
                return
            yield from self._take_unsent()
            if batch is None or len(self._hits) > _MOST_HITS_HELD:
                yield None

    def _take_unsent(self) -> list[Request]:
        taken, self._unsent = self._unsent, []
        return taken


def run_without_store(engine: Engine, requests: Iterable[Request | None]) -> Iterator[Event]:
    """Send every request to an engine as it arrives, and keep nothing."""
    batches = (Batch([request]) if request else None for request in requests)
    return (event for event in Runner(lambda _: engine).run(batches) if not isinstance(event, Hit))
