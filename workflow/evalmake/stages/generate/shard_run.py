"""Take a shard's checkpoints and adapters through one engine."""

import math
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from evalmake.cluster.attempts import Attempt
from evalmake.cluster.claims import Team
from evalmake.cluster.shards import ShardModel
from evalmake.engines.failures import explain, more_savings, will_repeat
from evalmake.engines.interface import MAX_ADAPTERS, Engine, SwapFailed, Workload
from evalmake.engines.loading import Loader
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import FilesChanged
from evalmake.stages.generate.conversations.replay import are_begun_conversations
from evalmake.stages.generate.feeding import Feeder, Tick
from evalmake.stages.generate.read_ahead import read_ahead
from evalmake.stages.generate.restarts import Handover
from evalmake.stages.generate.savings import SavedSavings
from evalmake.stages.generate.work import Work
from evalmake.store.folder import Store, StoreError
from evalmake.system.tables import batched


class ShardRun:
    """Generates what a shard lacks, and then helps with the other shards of its team.

    A model's error goes to `attempt.errors`, and the rest go on. `handover` is kept up to date for
    a next process. `tick` may raise to stop the work. The loader is closed at the end, unless
    its engine is sound and is to be kept.
    """

    def __init__(self, attempt: Attempt, handover: Handover, tick: Tick, loader: Loader) -> None:
        self._attempt, self._handover, self._tick = attempt, handover, tick
        self._team = Team(attempt.plan, attempt.shard)
        self._shard = self._team.shards[attempt.shard]
        self._work = Work(self._team, attempt, handover.done)
        self._saved = SavedSavings(self._shard)
        self._savings = handover.savings or self._saved.read()
        self._loader = loader
        self._workload = loader.workload = self._size_up()

    def run(self) -> bool:
        """Return False if work is left that needs a new process, as after a broken engine."""
        if self._may_only_replay():
            return self._replay()
        with ExitStack() as closers:
            closers.callback(self._loader.close)
            while waiting := self._own_members() or self._members_to_help():
                weights = waiting[0].model.loaded_weights
                members = [each for each in waiting if each.model.loaded_weights == weights]
                following = next((e for e in waiting if e.model.loaded_weights != weights), None)
                if not self._serve(members, following):
                    self._work.claimed = set(self._handover.done)
                    return not (self._own_members() or self._handover.why)
            if self._workload.is_kept:
                closers.pop_all()
        return True

    def _may_only_replay(self) -> bool:
        """Return whether to try without an engine. A server costs nothing to start."""
        shard = self._shard
        if self._handover.has_replayed or not (
            shard.converses and shard.gpus and self._own_members()
        ):
            return False
        return are_begun_conversations(
            self._work.own_missing(), Store(Path(shard.store)), shard.salt
        )

    def _replay(self) -> bool:
        """Hold conversations from their stored turns. Return False at the first turn that is new.

        The engine then gets a new process: it may fork, and a replay leaves threads behind.
        """

        def no_engine() -> Engine:
            raise EvalmakeError("a turn is not in the store")

        self._attempt.state, self._handover.has_replayed = "generating", True
        store = Store(Path(self._shard.store))
        for member in self._own_members():
            feeder = Feeder(no_engine, store, self._attempt, self._team)
            try:
                with self._timing("generate_s"):
                    feeder.run(self._work.take_own([member]), (), math.inf, self._tick)
            except StoreError:
                raise
            except Exception as error:  # A model's own error comes again, and then fails only it.
                print(f"The replay of {member.name} needs an engine: {error}", flush=True)
                return False
            self._handover.done = sorted(self._work.claimed)
        return True

    def _own_members(self) -> list[ShardModel]:
        return [member for member in self._work.own_members() if not self._failed(member)]

    def _members_to_help(self) -> list[ShardModel]:
        """Only a job that has got an engine going helps, lest one bad model end every retry."""
        if self._attempt.errors or not (self._loader.engine or self._handover.was_helping):
            return []
        self._handover.was_helping = True
        rank = self._workload.lora_rank
        return self._work.members_to_help(lambda member: member.model.lora_rank <= rank)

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
                self._handover.done = sorted(self._work.claimed)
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
        elif self._loader.has_slept:
            self._handover.why = (
                f"{name} gets a new engine, since the kept one failed: {error!s:.200}"
            )
        elif savings := more_savings(error, model.engine, log, self._savings):
            self._handover.savings = savings
            self._handover.why = f"{name} ran out of memory, and starts again with smaller batches"
        else:
            if not self._loader.engine and will_repeat(error, model, log):
                affected = [*affected, *self._own_members()]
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

    def _generate(self, engine: Engine, members: list[ShardModel]) -> None:
        """If these models are the last of its own, the job helps with them in the same batch."""
        self._attempt.state = "generating"
        is_last = all(member in members for member in self._own_members())
        others = self._work.take_open(members) if is_last else ()
        feeder = Feeder(lambda: engine, Store(Path(self._shard.store)), self._attempt, self._team)
        few_left = self._shard.requests / 2 if self._team.is_shared else math.inf
        feeder.run(self._work.take_own(members), others, few_left, self._tick)

    def _size_up(self) -> Workload:
        """Size the engine for the whole team. Only one that needs adapters pays for them."""
        shards = self._team.shards.values()
        ranks = {m.name: m.model.lora_rank for s in shards for m in s.members if m.model.lora_rank}
        if not any(member.name in ranks for member in self._own_members()):
            ranks = {}
        return Workload(
            longest=max(shard.longest for shard in shards),
            seconds=self._shard.generate_s * self._share_left(),
            adapters=len(ranks),
            lora_rank=max(ranks.values(), default=0),
            scores_spans=any(shard.scores_spans for shard in shards),
            top_logprobs=max(shard.top_logprobs for shard in shards),
            generates=any(shard.generates for shard in shards),
            savings=self._savings,
            shares_work=self._team.is_shared,
            shared_tokens=self._shard.shared_tokens,
            is_kept=self._loader.keeps and self._shard.keep_engine_min > 0,
        )

    def _share_left(self) -> float:
        """Return how much of a shard's worth of work is ahead, as far as is known."""
        return 1.0 if self._handover.was_helping else self._attempt.planned / self._shard.requests

    def _fail(self, member: ShardModel, error: Exception) -> None:
        message = explain(error, member.model.engine, self._attempt.log)
        self._attempt.errors.setdefault(member.model.identity, message)

    def _failed(self, member: ShardModel) -> bool:
        return member.model.identity in self._attempt.errors

    @contextmanager
    def _timing(self, clock: str) -> Iterator[None]:
        self._attempt.switch_clock(clock)
        try:
            yield
        finally:
            self._attempt.switch_clock(None)
