"""Answer a stream of requests: look each up, send the missing ones to an engine, store the results.

The workflow, the Python API and load tests all ask for work this way.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from evalmake.engines.interface import Engine, Resumable
from evalmake.engines.retries import run_with_retries
from evalmake.engines.stored import StoredResults
from evalmake.store.requests import Event, Failure, FirstToken, Request, Result, Unfinished

SAVE_EVERY_S = 60.0  # the answers in flight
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
    `output_tokens` counts the tokens that it has generated and stored, as answers or as parts.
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
        self._engine: Engine | None = None
        self._saved_at = time.monotonic()
        self.output_tokens = 0

    @property
    def has_work_in_flight(self) -> bool:
        return len(self._unanswered) > len(self._unsent)

    def run(self, batches: Iterable[Batch | None]) -> Generator[Hit | Event]:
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

    def save_unfinished(self) -> None:
        """Save the answers in flight. `run` does so every minute, and when it is cut short."""
        self._saved_at, engine = time.monotonic(), self._engine
        if not engine or not isinstance(engine, Resumable):
            return
        by_store: dict[StoredResults, list[Unfinished]] = defaultdict(list)
        for answer in engine.unfinished():
            if store := self._unanswered.get(answer.key):
                by_store[store].append(answer)
        for store, answers in by_store.items():
            self.output_tokens += store.save_unfinished(answers, engine.made_by)

    def _look_up(self, batch: Batch | None) -> None:
        if batch is None:
            return
        store = batch.store
        missing = {each.key: each for each in batch.requests if each.key not in self._unanswered}
        if store and not batch.known_missing:
            found = store.find(list(missing))
            found |= store.reuse([each for key, each in missing.items() if key not in found])
            self._hits += map(Hit, found.values())
            missing = {key: each for key, each in missing.items() if key not in found}
        self._unanswered |= dict.fromkeys(missing, store)
        self._unsent += store.resume(list(missing.values())) if store else missing.values()

    def _generate(self, engine: Engine, stream: Iterator[Batch | None]) -> Iterator[Hit | Event]:
        self._engine, self._saved_at = engine, time.monotonic()
        with closing(run_with_retries(engine, self._missing(stream))) as events:
            try:
                yield from self._store_each(events, engine)
            except BaseException:
                with suppress(Exception):  # The error that ended the run is the one to report.
                    self.save_unfinished()
                raise

    def _store_each(self, events: Iterator[Event], engine: Engine) -> Iterator[Hit | Event]:
        for event in events:
            while self._hits:
                yield self._hits.popleft()
            if event is None:
                if time.monotonic() - self._saved_at > SAVE_EVERY_S:
                    self.save_unfinished()
            elif not isinstance(event, FirstToken):
                if event.key not in self._unanswered:
                    continue  # A likelihood that is made of several calls can fail in each.
                store = self._unanswered.pop(event.key)
                if store and not isinstance(event, Failure):
                    self.output_tokens += store.add(event, engine.made_by)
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
