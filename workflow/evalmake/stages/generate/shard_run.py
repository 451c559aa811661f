"""Take a shard's checkpoints and adapters through one engine, and count what it does."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from pathlib import Path

from evalmake.cluster.attempts import Attempt
from evalmake.cluster.shards import Shard, ShardModel
from evalmake.engines.failures import explain, more_savings, will_repeat
from evalmake.engines.interface import MAX_ADAPTERS, Engine, SwapFailed, Workload
from evalmake.engines.loading import Loader
from evalmake.engines.runner import Batch, Runner
from evalmake.engines.stored import StoredResults
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import FilesChanged
from evalmake.stages.generate.read_ahead import read_ahead
from evalmake.stages.generate.restarts import Handover
from evalmake.stages.generate.savings import SavedSavings
from evalmake.stages.generate.work import MissingRequests
from evalmake.store.folder import Store, StoreError
from evalmake.store.requests import Failure, Generation, Result
from evalmake.system.tables import batched

_FAILURES_NAMED = 100
_READ_AT_ONCE = 64  # requests that are made into Python objects before the engine asks for them


class ShardRun:
    """Generates what a shard lacks. A model's error goes to `attempt.errors`, and the rest go on.

    `handover` is kept up to date for a next process. `tick` is called
    between the engine's steps. It may raise to stop the work.
    """

    def __init__(
        self,
        shard: Shard,
        table: Path,
        attempt: Attempt,
        handover: Handover,
        tick: Callable[[], None],
    ) -> None:
        self._shard, self._attempt, self._tick = shard, attempt, tick
        self._missing = MissingRequests(shard, table)
        self._handover, self._saved = handover, SavedSavings(shard)
        self._savings = handover.savings or self._saved.read()
        self._members = [m for m in shard.members if self._missing.count(m) and self._is_left(m)]
        attempt.planned = sum(map(self._missing.count, self._members))
        attempt.planned_cost = sum(map(self._missing.cost, self._members))
        self._loader = Loader(self._workload())

    def run(self) -> bool:
        """Return False if the engine broke with work left, which then needs a new process."""
        by_weights = groupby(self._members, key=lambda member: member.model.loaded_weights)
        checkpoints = [list(members) for _, members in by_weights]
        with closing(self._loader):
            for number, members in enumerate(checkpoints):
                following = checkpoints[number + 1 : number + 2]
                if not self._serve(members, following[0][0] if following else None):
                    return not any(map(self._is_left, self._members))
        return True

    def _serve(self, members: list[ShardModel], following: ShardModel | None) -> bool:
        """Serve one checkpoint and its adapters. Return whether the engine is still sound."""
        affected = members  # the models that fail if the engine does
        try:
            with self._timing("start_s"):
                if not (engine := self._load_weights(members)):
                    return True
            if following:
                read_ahead(following.model)
            for affected in batched([m for m in members if not self._failed(m)], MAX_ADAPTERS):
                with self._timing("start_s"):
                    ready = [member for member in affected if self._load_adapter(member)]
                with self._timing("generate_s"):
                    self._generate(engine, ready)
                self._handover.done += [member.name for member in ready]
            if self._handover.savings:
                self._saved.write(self._savings)
        except StoreError:
            raise
        except Exception as error:
            traceback.print_exc()
            self._recover(affected, error)
            return False
        return True

    def _recover(self, affected: list[ShardModel], error: Exception) -> None:
        """Have the next process try these models again if that can help, or else fail them."""
        name, model, log = affected[0].name, affected[0].model, self._attempt.log
        if isinstance(error, SwapFailed):
            self._handover.why = f"{name} gets a new engine, since {error!s:.200}"
        elif savings := more_savings(error, model.engine, log, self._savings):
            self._handover.savings = savings
            self._handover.why = f"{name} ran out of memory, and starts again with smaller batches"
        else:
            if not self._loader.engine and will_repeat(error, model, log):
                affected = list(filter(self._is_left, self._members))
            for member in affected:
                self._fail(member, error)

    def _load_weights(self, members: list[ShardModel]) -> Engine | None:
        """Load the weights that these models share, from the first whose files are intact."""
        for member in members:
            try:
                engine = self._loader.load_weights(member.model)
            except FilesChanged as error:
                self._fail(member, error)
                continue
            self._attempt.loads += 1
            self._attempt.device = engine.made_by["device"]
            return engine
        return None

    def _load_adapter(self, member: ShardModel) -> bool:
        try:
            self._loader.load_adapter(member.model)
        except EvalmakeError as error:
            self._fail(member, error)
        return not self._failed(member)

    def _generate(self, engine: Engine, members: Sequence[ShardModel]) -> None:
        self._attempt.state = "generating"
        store, tags = Store(Path(self._shard.store)), {"attempt": self._attempt.id}
        sizes: dict[str, tuple[int, float]] = {}  # the prompt tokens and cost of those in flight

        def batches(stack: ExitStack) -> Iterator[Batch]:
            for member in members:
                stored = StoredResults(store, member.model, member.name, tags)
                stack.callback(stored.close)
                for chunk in batched(self._missing.requests(member), _READ_AT_ONCE):
                    sizes.update({each.key: (len(each.tokens), cost) for each, cost in chunk})
                    yield Batch([request for request, _ in chunk], stored, known_missing=True)

        with ExitStack() as stack:
            for event in Runner(lambda _: engine).run(batches(stack)):
                if isinstance(event, Result | Failure):
                    self._count(event, *sizes.pop(event.key))
                else:
                    self._tick()

    def _count(self, outcome: Result | Failure, prompt_tokens: int, cost: float) -> None:
        attempt = self._attempt
        if isinstance(outcome, Failure):
            attempt.failures += 1
            if attempt.failures <= _FAILURES_NAMED:
                attempt.errors[outcome.key] = outcome.error
            return
        if isinstance(outcome, Generation):
            attempt.output_tokens += outcome.output_tokens
            prompt_tokens = outcome.usage["prompt_tokens"] if outcome.usage else prompt_tokens
        attempt.requests += 1
        attempt.prompt_tokens += prompt_tokens
        attempt.cost += cost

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
            self._savings,
        )

    def _fail(self, member: ShardModel, error: Exception) -> None:
        message = explain(error, member.model.engine, self._attempt.log)
        self._attempt.errors.setdefault(member.model.identity, message)

    def _failed(self, member: ShardModel) -> bool:
        return member.model.identity in self._attempt.errors

    def _is_left(self, member: ShardModel) -> bool:
        return not (self._failed(member) or member.name in self._handover.done)

    @contextmanager
    def _timing(self, clock: str) -> Iterator[None]:
        self._attempt.switch_clock(clock)
        try:
            yield
        finally:
            self._attempt.switch_clock(None)
