"""A job's order: the steps that the driver wants of it, with all that they need to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evalmake.pipeline.code_hash import code_hash
from evalmake.stages.receipts import to_json
from evalmake.stages.steps import Names, Step
from evalmake.stages.workspace import Capacity

if TYPE_CHECKING:
    from evalmake.pipeline.run import Run


@dataclass(frozen=True, slots=True)
class OrderedStep:
    """The fields of a `Step` that a job needs."""

    names: Names
    receipt: Path
    spec: Any  # as JSON values
    problem: str | None
    inputs: list[Path]
    process: str
    imports: str


@dataclass(frozen=True, slots=True)
class Order:
    stage: str  # its address
    code: str  # the hash of the stage's code, as the driver saw it
    steps: list[OrderedStep]
    recipes: dict[str, str]  # of those steps and of their inputs, by receipt
    results: Path
    capacity: Capacity
    heading: str  # what to say as it begins. Of jobs that share out some steps, one speaks for all
    standby: str = ""  # the address of a process that may be ready to do it

    @classmethod
    def of(cls, run: "Run", steps: Sequence[Step], capacity: Capacity, heading: str = "") -> Self:
        stage = steps[0].stage
        ordered = [
            OrderedStep(
                s.names,
                s.receipt,
                s.spec and to_json(s.spec),
                s.problem,
                s.inputs,
                s.process,
                s.imports,
            )
            for s in steps
        ]
        receipts = (str(path) for step in steps for path in (step.receipt, *step.after))
        recipes = {receipt: run.recipes[receipt] for receipt in receipts}
        code = code_hash(stage.entry_point)
        return cls(stage.address, code, ordered, recipes, run.layout.results, capacity, heading)


@dataclass(frozen=True, slots=True)
class Duty:
    """What a stage's standby imports, and when."""

    address: str  # of its Unix socket
    entry_point: str
    imports: list[str]  # of its steps
    after: Path | None  # a file to wait for, so as not to slow the stages that come first
