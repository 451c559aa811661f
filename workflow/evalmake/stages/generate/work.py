"""What a job is to do next: its own shard's work, and then what its team has not begun."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evalmake.cluster.attempts import Attempt
from evalmake.cluster.claims import Block, Claim, Team
from evalmake.cluster.shards import ShardModel
from evalmake.stages.generate.missing import Missing, MissingRequests


class Portion(NamedTuple):
    """A block that this job has claimed."""

    member: ShardModel
    missing: Missing
    was_claimed: bool  # by a job that ended without finishing it


class Work:
    """Claims blocks for one attempt, and keeps the attempt's `planned` counts up to date.

    `done` names the blocks that earlier processes of this job have had their turn at.
    """

    def __init__(self, team: Team, attempt: Attempt, done: Sequence[str]) -> None:
        self._team, self._attempt = team, attempt
        self._missing = MissingRequests(attempt.plan, team)
        self._claimant = Claim(attempt.shard, attempt.id)
        self.claimed = set(done)
        self._planned: dict[Block, tuple[int, float]] = {}
        for block in self._own():
            if missing := self._missing.of(block):
                self._plan(block, missing)
            else:
                self._claim(block)

    def own_members(self) -> list[ShardModel]:
        """Return the models of the work that this job must do, in the planned order."""
        self._team.look_again()
        return self._members(self._own())

    def own_missing(self) -> Iterator[tuple[ShardModel, Missing]]:
        """Yield what each of this job's blocks lacks, without claiming it."""
        return ((self._team.member(block), self._missing.of(block)) for block in self._own())

    def members_to_help(self, can_serve: Callable[[ShardModel], bool]) -> list[ShardModel]:
        """Return the models of the open work, with the best to take on first.

        That is the last of the shard that is furthest behind, which its own job would reach last.
        """
        blocks = self._open(can_serve)
        behind = Counter(block.shard for block in blocks)
        return self._members(sorted(blocks, key=lambda block: behind[block.shard])[::-1])

    def take_own(self, members: Sequence[ShardModel]) -> Iterator[Portion]:
        """Claim this job's blocks of some models, each as it is asked for."""
        names = {member.name for member in members}
        return self._take([b for b in self._own() if self._team.member(b).name in names])

    def take_open(self, members: Sequence[ShardModel]) -> Iterator[Portion]:
        """Claim other jobs' blocks of some models, each as it is asked for, until none is open."""
        names = {member.name for member in members}
        while blocks := self._open(lambda member: member.name in names):
            ((furthest_behind, count),) = Counter(b.shard for b in blocks).most_common(1)
            its_blocks = [block for block in blocks if block.shard == furthest_behind]
            yield from self._take(its_blocks[: (count + 1) // 2])

    def _own(self) -> list[Block]:
        team, shard = self._team, self._claimant.shard
        for block in [each for each in self._planned if team.responsible(each) != shard]:
            self._plan(block, None)
        left = (block for block in team.blocks if block.name not in self.claimed)
        return [block for block in left if team.responsible(block) == shard]

    def _open(self, can_serve: Callable[[ShardModel], bool]) -> list[Block]:
        team = self._team
        team.look_again()
        others = (b for b in team.blocks if team.responsible(b) != self._claimant.shard)
        return [block for block in others if team.is_open(block) and can_serve(team.member(block))]

    def _members(self, blocks: Sequence[Block]) -> list[ShardModel]:
        return list({member.name: member for member in map(self._team.member, blocks)}.values())

    def _take(self, blocks: Sequence[Block]) -> Iterator[Portion]:
        for block in blocks:
            earlier, missing = self._team.last_claim(block), self._missing.of(block)
            is_won = self._claim(block)
            self._plan(block, missing if is_won else None)
            if is_won and missing:
                yield Portion(self._team.member(block), missing, earlier is not None)

    def _claim(self, block: Block) -> bool:
        if is_won := self._team.claim(block, self._claimant):
            self.claimed.add(block.name)
        return is_won

    def _plan(self, block: Block, missing: Missing | None) -> None:
        """Count what is missing of a block as this attempt's, in place of what was counted."""
        requests, cost = self._planned.pop(block, (0, 0.0))
        self._attempt.planned -= requests
        self._attempt.planned_cost -= cost
        if missing:
            self._planned[block] = len(missing), missing.cost
            self._attempt.planned += len(missing)
            self._attempt.planned_cost += missing.cost
