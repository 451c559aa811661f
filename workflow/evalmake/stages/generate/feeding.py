"""Send claimed blocks through an engine in one stream, and count what comes of them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing

from evalmake.cluster.attempts import Attempt
from evalmake.engines.interface import Engine
from evalmake.engines.runner import Batch, Runner
from evalmake.engines.stored import StoredResults
from evalmake.stages.generate.work import Portion
from evalmake.store.folder import Store
from evalmake.store.requests import Failure, Generation, Result
from evalmake.system.tables import batched

# Called between the engine's steps, with a function that saves the answers in flight.
Tick = Callable[[Callable[[], None]], None]

_FAILURES_NAMED = 100
_READ_AT_ONCE = 64  # requests that are made into Python objects before the engine asks for them


class Feeder:
    def __init__(self, engine: Engine, store: Store, attempt: Attempt) -> None:
        self._store, self._attempt = store, attempt
        self._runner = Runner(lambda _: engine)
        self._tokens_before = attempt.output_tokens
        self._in_flight: dict[str, tuple[int, float]] = {}  # each one's prompt tokens and cost
        self._results: dict[str, StoredResults] = {}
        self._closers = ExitStack()

    def run(
        self, own: Iterable[Portion], others: Iterable[Portion], few_left: float, tick: Tick
    ) -> None:
        """Do the job's own blocks, and others' whenever at most `few_left` requests are in flight.

        A large batch has room for several shards, and would leave the other GPUs nothing to do.
        """

        def batches() -> Iterator[Batch | None]:
            for portion in own:
                yield from self._batches(portion)
            offered = iter(others)
            while True:
                if len(self._in_flight) > few_left:
                    yield None
                elif offer := next(offered, None):
                    yield from self._batches(offer)
                else:
                    return

        self._closers.callback(self._count_tokens)
        with self._closers, closing(self._runner.run(batches())) as events:
            for event in events:
                self._count_tokens()
                if isinstance(event, Result | Failure):
                    self._count(event, *self._in_flight.pop(event.key))
                else:
                    tick(self._save)

    def _batches(self, portion: Portion) -> Iterator[Batch]:
        member = portion.member
        if member.name not in self._results:
            tags = {"attempt": self._attempt.id}
            self._results[member.name] = StoredResults(self._store, member.model, member.name, tags)
            self._closers.callback(self._results[member.name].close)
        results = self._results[member.name]
        if portion.was_claimed:
            results.look_again_for_parts()
        for chunk in batched(portion.missing.requests(), _READ_AT_ONCE):
            self._in_flight |= {each.key: (len(each.tokens), cost) for each, cost in chunk}
            yield Batch([request for request, _ in chunk], results, known_missing=True)

    def _save(self) -> None:
        self._runner.save_unfinished()
        self._count_tokens()

    def _count_tokens(self) -> None:
        self._attempt.output_tokens = self._tokens_before + self._runner.output_tokens

    def _count(self, outcome: Result | Failure, prompt_tokens: int, cost: float) -> None:
        attempt = self._attempt
        if isinstance(outcome, Failure):
            attempt.failures += 1
            if attempt.failures <= _FAILURES_NAMED:
                attempt.errors[outcome.key] = outcome.error
            return
        if isinstance(outcome, Generation) and outcome.usage:
            prompt_tokens = outcome.usage["prompt_tokens"]
        attempt.requests += 1
        attempt.prompt_tokens += prompt_tokens
        attempt.cost += cost
