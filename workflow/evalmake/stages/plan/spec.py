"""What a plan is made from, and what it says."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from evalmake.config.experiment import Shards
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.prepare.spec import Prepared
from evalmake.stages.render.spec import Rendered
from evalmake.stages.steps import UNHASHED, Input, Names, Stage
from evalmake.system.layout import shard_marker


@dataclass(frozen=True, slots=True)
class PlanSpec:
    models: dict[str, Input[Fingerprint]]
    cells: list[Input[Rendered]]
    store: str
    shards: Shards
    cache_only: bool
    tasks: list[Input[Prepared]] = field(default_factory=list)  # whose doubts a preview shows
    varied: dict[str, list[str]] = field(default_factory=dict)  # each such task's variants
    keep_engine_min: float = field(default=0.0, metadata=UNHASHED)


@dataclass(frozen=True, slots=True)
class PlannedCell:
    model: str
    task: str
    requests: int
    cached: int
    missing: int
    why: list[str]
    shards: list[str]


@dataclass(frozen=True, slots=True)
class PlannedShard:
    name: str
    models: list[str]
    engine: str
    gpus: int
    requests: int
    prompt_tokens: int
    output_tokens: int
    seconds: int
    team: str = ""  # The jobs of shards that have the same take work from each other.


@dataclass(frozen=True, slots=True)
class FailedCell:
    model: str
    task: str
    error: str


@dataclass(frozen=True)
class Plan:
    """What a run must generate, counted in distinct keys. `evalmake plan --json` prints it."""

    requests: int
    cached: int
    missing: int
    shards: int
    prompt_tokens: int
    output_tokens: int
    cells: list[PlannedCell]
    shard_list: list[PlannedShard]
    errors: list[FailedCell]
    notices: list[str]
    reused: int = 0  # of the cached, those that are made from answers under another limit
    continued: int = 0  # of the missing, those whose first tokens are stored
    name: str = ""  # of the folder of its shards. A preview has none

    @cached_property
    def by_names(self) -> dict[Names, PlannedCell]:
        return {(cell.model, cell.task): cell for cell in self.cells}

    def own_markers(self, names: Names) -> list[Path]:
        """Return the files that exist when the shards that hold a cell's requests have ended."""
        cell = self.by_names.get(names)
        return [shard_marker(self.name, shard) for shard in cell.shards] if cell else []

    def markers(self, names: Names) -> list[Path]:
        """Return those, and the markers of all the other jobs that may take its requests."""
        own = self.by_names[names].shards if names in self.by_names else []
        teams = {shard.team for shard in self.shard_list if shard.name in own and shard.team}
        wanted = (s.name for s in self.shard_list if s.name in own or s.team in teams)
        return [shard_marker(self.name, name) for name in wanted]


PLAN = Stage("plan", PlanSpec, Plan, "evalmake.stages.plan.run:run", is_plan=True, fails_job=True)
PLAN_JUDGES = replace(PLAN, name="plan_judges")
PREVIEW = replace(PLAN, name="preview", entry_point="evalmake.stages.plan.run:preview")
