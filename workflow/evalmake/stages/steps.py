"""Stages, their steps, and the inputs that join one step to another.

A *stage* is a kind of work, such as rendering prompts. A *step* is that work for one model, task
or cell. A step's *spec* is a frozen record of all that decides its result. Where a spec has an
`Input`, the step comes after the one that makes that input. That is the only place where the
order of steps is declared.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from evalmake.system.layout import Layout, table_of

Spec = TypeVar("Spec")
Result = TypeVar("Result", covariant=True)
Names = tuple[str, ...]  # a step's model, its task, both or neither

# For a field of a spec that cannot change the result, such as line numbers for messages.
UNHASHED = {"hashed": False}


@dataclass(frozen=True)
class Stage(Generic[Spec, Result]):
    """Each is a constant beside its spec, called by its name in capitals."""

    name: str  # also that of its Snakemake rule
    spec: type[Spec]
    result: type[Result]
    entry_point: str  # "module:function", which takes a spec and a `Workspace`
    # A plan is made anew for each run that needs it, and says which shards a step waits for.
    is_plan: bool = False
    # Whether a failed step fails its job. Otherwise later steps inherit the error, and the job
    # succeeds, so that Snakemake goes on with the other models and tasks.
    fails_job: bool = False
    # Whether steps that wait for different shards get different jobs, to start as shards finish.
    follows_shards: bool = False
    # Whether all steps of one model share a job.
    keeps_models_whole: bool = False

    @property
    def address(self) -> str:
        """Return the name by which another process imports this stage."""
        return f"{self.spec.__module__}:{self.name.upper()}"


@dataclass(frozen=True)
class Input(Generic[Result]):
    """The result of an earlier step. `Workspace.read` reads it."""

    names: Names
    receipt: Path
    result_type: str

    @property
    def table(self) -> Path:
        """Return the file of the rows that the step made."""
        return table_of(self.receipt)


@dataclass(frozen=True, eq=False)
class Step:
    stage: Stage[Any, Any]
    names: Names
    receipt: Path
    spec: Any  # None if there is a `problem`
    problem: str | None = None  # why it cannot be done, where that is known in advance
    outputs: Sequence[Path] = ()  # the files that it makes for users
    process: str = ""  # Steps share a process only if they have the same value here.
    imports: str = ""  # a heavy "module:name", which its job imports once for all its processes

    @property
    def output(self) -> Input[Any]:
        """Return this step's result, as an input for others."""
        result = self.stage.result
        return Input(self.names, self.receipt, f"{result.__module__}:{result.__name__}")

    @cached_property
    def inputs(self) -> list[Path]:
        """Return the receipts of the steps that its result is made from."""
        return self._receipts(hashed=True)

    @cached_property
    def after(self) -> list[Path]:
        """Return the receipts of all the steps that it waits for."""
        return [*self.inputs, *self._receipts(hashed=False)]

    def _receipts(self, hashed: bool) -> list[Path]:
        own = fields(self.spec) if self.spec else ()
        values = [getattr(self.spec, f.name) for f in own if (f.metadata != UNHASHED) == hashed]
        return list(dict.fromkeys(each.receipt for each in _inputs_in(values)))


def _inputs_in(value: Any) -> Iterator[Input[Any]]:
    if isinstance(value, Input):
        yield value
    elif is_dataclass(value):
        yield from _inputs_in([getattr(value, each.name) for each in fields(value)])
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _inputs_in(item)


@dataclass
class Graph:
    """The steps of one experiment by their receipts, each after those that it waits for."""

    layout: Layout
    steps: dict[Path, Step] = field(default_factory=dict)

    def add(
        self,
        stage: Stage[Spec, Result],
        names: Names,
        spec: Spec,
        outputs: Sequence[Path] = (),
        process: str = "",
        imports: str = "",
    ) -> Input[Result]:
        receipt = self.layout.receipt(stage.name, *names)
        return self._add(Step(stage, names, receipt, spec, None, outputs, process, imports))

    def add_failed(self, stage: Stage[Any, Result], names: Names, problem: str) -> Input[Result]:
        """Add a step that only reports a problem, so that it fails no cell but its own."""
        receipt = self.layout.receipt(stage.name, *names)
        return self._add(Step(stage, names, receipt, None, problem))

    def _add(self, step: Step) -> Input[Any]:
        self.steps.setdefault(step.receipt, step)
        return step.output

    def of_stage(self, stage: Stage[Any, Any]) -> list[Step]:
        return [step for step in self.steps.values() if step.stage is stage]
