"""A shard: one engine's worth of work, as a JSON header and a table of requests beside it.

It is immutable, named by its content, and all that a generate job needs besides the weights.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from evalmake.models.resolved import ResolvedModel
from evalmake.system.atomic import write_json


@dataclass(frozen=True, slots=True)
class ShardModel:
    """One of the models that a shard's engine serves."""

    name: str
    model: ResolvedModel


@dataclass(frozen=True, slots=True)
class Shard:
    store: str
    group: str  # shards of one group start alike and run at one speed
    members: list[ShardModel]
    requests: int
    tokens: int  # in all prompts
    longest: int  # tokens in a prompt and its answer
    scores_spans: bool
    start_s: float  # estimated
    generate_s: float  # estimated
    time_limit_min: int  # the most that its job may ask for
    top_logprobs: int = 0  # the most that a request needs at one position
    generates: bool = True  # False if it has only likelihoods
    member_requests: list[int] = field(default_factory=list)  # how many each member has
    # For each member, where the blocks that jobs claim begin among its requests.
    block_starts: list[list[int]] = field(default_factory=list)
    converses: bool = False  # whether some of its rows are conversations
    salt: str = ""  # for the keys of their turns
    shared_tokens: int = 0  # as in `Workload`
    keep_engine_min: float = 0.0  # how long its engine is to outlive the job

    @property
    def gpus(self) -> int:
        return self.members[0].model.gpus

    @property
    def team(self) -> str:
        """Return what it has in common with the shards whose jobs may take its work, or nothing.

        More jobs would not make a server faster.
        """
        return self.group if self.gpus and self.block_starts else ""

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        values = json.loads(path.read_bytes())
        members = [
            ShardModel(m["name"], ResolvedModel.from_json(m["model"])) for m in values["members"]
        ]
        return cls(**values | {"members": members})
