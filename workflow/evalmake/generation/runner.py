"""Serve a shard's models with one engine."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path

from evalmake.attempts import Attempt
from evalmake.engines.interface import MAX_ADAPTERS, Engine, Workload, start_engine
from evalmake.engines.retries import run_with_retries
from evalmake.errors import EvalmakeError
from evalmake.generation.failures import explain
from evalmake.generation.read_ahead import read_ahead
from evalmake.generation.work import Work
from evalmake.requests import Failure, FirstToken, Generation, Request
from evalmake.shards import Member, Shard
from evalmake.store.folder import Store, StoreError
from evalmake.store.writer import SegmentWriter
from evalmake.tables import batched

_FAILURES_NAMED = 100


class Runner:
    """A model's error goes into `attempt.errors`, and the other models go on.

    `tick` is called between the engine's steps. It may raise to stop the work.
    """

    def __init__(self, shard: Shard, table: Path, attempt: Attempt, tick: Callable[[], None]):
        self._shard, self._attempt, self._tick = shard, attempt, tick
        self._work = Work(shard, table)
        self._engine: Engine | None = None
        self._members = [m for m in shard.members if self._work.count(m) and not self._failed(m)]
        attempt.planned = sum(map(self._work.count, self._members))
        attempt.planned_cost = sum(map(self._work.cost, self._members))

    def run(self) -> bool:
        """Return False if the engine broke with work left, which then needs a new process."""
        by_weights = groupby(self._members, key=lambda member: member.model.parts.get("weights"))
        checkpoints = [list(members) for _, members in by_weights]
        try:
            for number, members in enumerate(checkpoints):
                following = checkpoints[number + 1 : number + 2]
                if not self._serve(members, following[0][0] if following else None):
                    return all(map(self._failed, self._members[self._members.index(members[0]) :]))
        finally:
            if self._engine:
                self._engine.close()
        return True

    def _serve(self, members: list[Member], following: Member | None) -> bool:
        """Serve one checkpoint and its adapters. Return whether the engine is still sound."""
        blamed = members
        try:
            with self._timing("start_s"):
                if not self._load_weights(members):
                    return True
            if following:
                read_ahead(following.model)
            for blamed in batched([m for m in members if not self._failed(m)], MAX_ADAPTERS):
                with self._timing("start_s"):
                    ready = [member for member in blamed if self._load_adapter(member)]
                with self._timing("generate_s"):
                    self._generate(ready)
        except StoreError:
            raise
        except Exception as error:
            traceback.print_exc()
            for member in blamed:
                self._fail(member, error)
            return False
        return True

    def _load_weights(self, members: list[Member]) -> bool:
        """The files are checked before and after, since a trainer may be overwriting them."""
        for member in members:
            if (signature := self._verified(member)) is None:
                continue
            if self._engine:
                self._engine.swap_weights(member.model)
            else:
                self._engine = start_engine(member.model, self._workload())
            self._attempt.loads += 1
            self._attempt.device = self._engine.made_by["device"]
            member.model.check_unchanged(signature)
            return True
        return False

    def _load_adapter(self, member: Member) -> bool:
        if not (self._engine and member.model.folders.adapter):
            return True
        if (signature := self._verified(member)) is None:
            return False
        try:
            self._engine.add_adapter(member.model.folders.adapter)
            member.model.check_unchanged(signature)
        except EvalmakeError as error:
            self._fail(member, error)
        return not self._failed(member)

    def _generate(self, members: Sequence[Member]) -> None:
        assert self._engine
        attempt, store = self._attempt, Store(Path(self._shard.store))
        attempt.state = "generating"
        made_by = self._engine.made_by | {"attempt": attempt.id}
        sent: dict[str, tuple[SegmentWriter, int, float]] = {}
        with ExitStack() as segments:

            def stream() -> Iterator[Request]:
                for member in members:
                    about = {"name": member.name, **member.model.parts}
                    writer = SegmentWriter(store, member.model.identity, about)
                    segments.callback(writer.close)
                    for request, cost in self._work.requests(member):
                        sent[request.key] = writer, len(request.tokens), cost
                        yield request

            for outcome in run_with_retries(self._engine, stream()):
                if outcome is None or isinstance(outcome, FirstToken):
                    self._tick()
                elif not (known := sent.pop(outcome.key, None)):
                    continue  # A likelihood that is made of several calls can fail in each.
                elif isinstance(outcome, Failure):
                    attempt.failures += 1
                    if attempt.failures <= _FAILURES_NAMED:
                        attempt.errors[outcome.key] = outcome.error
                else:
                    known[0].append(outcome, made_by)
                    attempt.requests += 1
                    usage = outcome.usage if isinstance(outcome, Generation) else None
                    attempt.prompt_tokens += usage["prompt_tokens"] if usage else known[1]
                    attempt.cost += known[2]
                    attempt.output_tokens += (
                        outcome.output_tokens if isinstance(outcome, Generation) else 0
                    )

    def _workload(self) -> Workload:
        ranks = [member.model.lora_rank for member in self._members if member.model.lora_rank]
        seconds = self._shard.generate_s * self._attempt.planned / self._shard.requests
        return Workload(
            self._shard.longest,
            seconds,
            len(ranks),
            max(ranks, default=0),
            self._shard.scores_spans,
            self._shard.top_logprobs,
            self._shard.generates,
        )

    def _verified(self, member: Member) -> str | None:
        try:
            return member.model.verify()
        except EvalmakeError as error:
            self._fail(member, error)
            return None

    def _fail(self, member: Member, error: Exception) -> None:
        self._attempt.errors.setdefault(member.model.identity, explain(error, self._attempt.log))

    def _failed(self, member: Member) -> bool:
        return member.model.identity in self._attempt.errors

    @contextmanager
    def _timing(self, clock: str) -> Iterator[None]:
        self._attempt.switch_clock(clock)
        try:
            yield
        finally:
            self._attempt.switch_clock(None)
