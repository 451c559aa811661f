"""Send claimed blocks through an engine in one stream, and count what comes of them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing

from evalmake.cluster.attempts import Attempt
from evalmake.cluster.claims import Team
from evalmake.engines.interface import Engine
from evalmake.engines.reuse import OtherLimits
from evalmake.engines.runner import Batch, Hit, Runner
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
    def __init__(
        self, get_engine: Callable[[], Engine], store: Store, attempt: Attempt, team: Team
    ) -> None:
        """`get_engine` is called only when a request is not in the store."""
        self._store, self._attempt = store, attempt
        self._runner = Runner(lambda _: get_engine())
        self._tokens_before = attempt.output_tokens
        self._in_flight: dict[str, tuple[int, float]] = {}  # each one's prompt tokens and cost
        self._results: dict[str, StoredResults] = {}
        self._closers = ExitStack()
        self._salt, self._conversations = team.shards[attempt.shard].salt, None
        if any(shard.converses for shard in team.shards.values()):
            from evalmake.stages.generate.conversations.scheduler import Scheduler

            self._conversations = Scheduler(self._salt, self._count)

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
        stream, conversations = batches(), self._conversations
        if conversations:
            stream = conversations.among(stream, self._runner)
            self._closers.callback(conversations.close)
        with self._closers, closing(self._runner.run(stream)) as events:
            for event in events:
                self._count_tokens()
                outcome = event.result if isinstance(event, Hit) else event
                if isinstance(outcome, Result | Failure):
                    if outcome.key in self._in_flight:
                        self._count(outcome)
                    if conversations:
                        conversations.take(outcome)
                else:
                    tick(self._save)

    def _batches(self, portion: Portion) -> Iterator[Batch | None]:
        member, conversations = portion.member, self._conversations
        identity = member.model.identity  # Two names for one model can share turns.
        if identity not in self._results:
            tags = {"attempt": self._attempt.id}
            other = OtherLimits(self._store, member.model, self._salt) if conversations else None
            self._results[identity] = StoredResults(
                self._store,
                member.model,
                member.name,
                tags,
                other_limits=other,
                notes_makers=bool(conversations),
            )
            self._closers.callback(self._results[identity].close)
        results = self._results[identity]
        if portion.was_claimed:
            results.look_again()
        for chunk in batched(portion.missing.requests(), _READ_AT_ONCE):
            self._in_flight |= {each.key: (len(each.tokens), cost) for each, cost, _ in chunk}
            for row, _, script in chunk:
                if script and conversations:
                    yield from conversations.begin(row, script, member.model, results)
            # A conversation may have had one of these as its first turn since they were looked up.
            single = [request for request, _, script in chunk if not script]
            yield Batch(single, results, known_missing=not conversations)

    def _save(self) -> None:
        self._runner.save_unfinished()
        self._count_tokens()

    def _count_tokens(self) -> None:
        self._attempt.output_tokens = self._tokens_before + self._runner.output_tokens

    def _count(self, outcome: Result | Failure) -> None:
        attempt, (prompt_tokens, cost) = self._attempt, self._in_flight.pop(outcome.key)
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
