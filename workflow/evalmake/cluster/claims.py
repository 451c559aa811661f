"""Let the jobs of one engine group share out their shards' work, through plain files.

A shard's requests are cut into *blocks*. A job claims a block just before it begins on it, by
making a symbolic link, which only one can do, even on NFS. A dead job's block is claimed again
under the next number. The shard whose job made the last claim is *responsible* for the block, as
is its own shard until then. No job ends well before it has done all that its shard is responsible
for, so the work is complete when every shard of the team has its marker.
"""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from evalmake.cluster.attempts import RUNNING, read_attempt
from evalmake.cluster.shards import Shard, ShardModel
from evalmake.system.layout import PLANS, claims_folder, shard_file, shard_marker

_SUSPICIOUS_DEATHS = 2  # A block that has seen so many jobs killed might kill every helper.


@dataclass(frozen=True, slots=True)
class Block:
    """Neighbouring requests of one model in one shard."""

    shard: str
    member: int
    first: int  # among that member's requests, in the order in which they run
    end: int

    @property
    def name(self) -> str:
        return f"{self.shard}-{self.member}-{self.first}"


class Claim(NamedTuple):
    shard: str
    attempt: str


class Team:
    """The shards that share their work with one, and the claims that were last seen on it."""

    def __init__(self, plan: str, shard: str) -> None:
        self._plan, self._folder = plan, claims_folder(plan)
        own = Shard.read(shard_file(plan, shard))
        files = sorted((PLANS / plan).glob("*.json")) if own.team else []
        others = {file.stem: Shard.read(file) for file in files}
        self.shards = {shard: own} | {n: s for n, s in others.items() if s.team == own.team}
        self.is_shared = len(self.shards) > 1
        self._claims: dict[str, list[Claim]] = {block.name: [] for block in self.blocks}
        self._outcomes: dict[str, str] = {}
        self._ended: set[str] = set()
        self.look_again()

    @cached_property
    def blocks(self) -> list[Block]:
        blocks = []
        for name, shard in self.shards.items():
            for member, count in enumerate(shard.member_requests):
                starts = shard.block_starts[member] if self.is_shared else [0]
                blocks += [Block(name, member, *ends) for ends in pairwise([*starts, count])]
        return blocks

    def member(self, block: Block) -> ShardModel:
        return self.shards[block.shard].members[block.member]

    def look_again(self) -> None:
        """Read the new claims. One that NFS does not list yet is met on trying to make it."""
        if not self.is_shared:
            return
        self._ended = {name for name in self.shards if shard_marker(self._plan, name).exists()}
        self._outcomes.clear()
        links = set(os.listdir(self._folder)) if self._folder.exists() else set()  # noqa: PTH208
        for name, claims in self._claims.items():
            while f"{name}.{len(claims)}" in links:
                claims.append(self._read(f"{name}.{len(claims)}"))

    def last_claim(self, block: Block) -> Claim | None:
        return claims[-1] if (claims := self._claims[block.name]) else None

    def responsible(self, block: Block) -> str:
        return claim.shard if (claim := self.last_claim(block)) else block.shard

    def is_needed(self, shard: str) -> bool:
        """Return whether a shard's job has any work, done or not, that no other has taken on."""
        return not self.is_shared or any(self.responsible(each) == shard for each in self.blocks)

    def is_open(self, block: Block) -> bool:
        """Return whether the job of another shard may take a block."""
        outcomes = [self._outcome(claim) for claim in self._claims[block.name]]
        is_held = bool(outcomes) and outcomes[-1] in (*RUNNING, "finished")
        is_suspect = outcomes.count("killed") >= _SUSPICIOUS_DEATHS
        return not (is_held or is_suspect or self.responsible(block) in self._ended)

    def claim(self, block: Block, claimant: Claim) -> bool:
        """Try to take a block. Return False if another job has done so since the last look."""
        claims, winner = self._claims[block.name], claimant
        if self.is_shared:
            link = f"{block.name}.{len(claims)}"
            self._folder.mkdir(exist_ok=True)
            try:
                (self._folder / link).symlink_to(".".join(claimant))
            except FileExistsError:  # NFS can say so of a link that this very call has made.
                winner = self._read(link)
        claims.append(winner)
        return winner == claimant

    def _read(self, link: str) -> Claim:
        return Claim(*str((self._folder / link).readlink()).split("."))

    def _outcome(self, claim: Claim) -> str:
        if claim.attempt not in self._outcomes:
            attempt = read_attempt(claim.attempt)
            # If nothing is known, the block is left to the shard that is responsible.
            self._outcomes[claim.attempt] = attempt.outcome if attempt else "finished"
        return self._outcomes[claim.attempt]
