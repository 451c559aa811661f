"""Where a cell's responses come from: the store, or a file that another tool made."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalmake.config.experiment import responses_file
from evalmake.config.models import Model
from evalmake.config.tasks import Fewshot, Task
from evalmake.scorers.registry import Kind
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.plan.spec import Plan, PlanSpec
from evalmake.stages.prepare.spec import Prepared
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.render.spec import Rendered
from evalmake.stages.steps import UNHASHED, Graph, Input, Stage
from evalmake.system.file_hashes import signature


@dataclass(frozen=True, slots=True)
class FromStore:
    requests: Input[Rendered]
    store: str


@dataclass(frozen=True, slots=True)
class FromFile:
    file: Path
    signature: str
    items: Input[Prepared]
    arrangement: Arrangement  # of the prompt that is shown beside each response
    is_limited: bool  # whether the task has a `limit`, so that other ids are to be expected


@dataclass(frozen=True, slots=True)
class CollectSpec:
    source: FromStore | FromFile
    # The plan changes with every other cell, and no response changes with it.
    plan: Input[Plan] | None = field(default=None, metadata=UNHASHED)
    cache_only: bool = field(default=False, metadata=UNHASHED)
    model: Input[Fingerprint] | None = field(default=None, metadata=UNHASHED)


@dataclass(frozen=True, slots=True)
class Collected:
    n: int  # the fewest samples that any item has
    records_digest: str
    rendered: Rendered | None = None  # None for responses from a file
    made_by: list[dict[str, Any]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def kind(self) -> Kind:
        return self.rendered.kind if self.rendered else "generate"

    @property
    def decoding(self) -> dict[str, Any]:
        return self.rendered.decoding if self.rendered else {}

    def reasoning_tags(self, otherwise: tuple[str, str]) -> tuple[str, str]:
        """Return the tags that the config or the model's template gave its reasoning, if any."""
        return (self.rendered and self.rendered.chat_format.tags) or otherwise

    @property
    def parts(self) -> dict[str, Any]:
        """Return the parts of the model's identity."""
        return self.rendered.parts if self.rendered else {}


COLLECT = Stage(
    "collect", CollectSpec, Collected, "evalmake.stages.collect.run:run", follows_shards=True
)


def add_stored(
    graph: Graph, requests: Input[Rendered], plan: Input[Plan], planned: PlanSpec
) -> Input[Collected]:
    model = planned.models[requests.names[0]]
    spec = CollectSpec(FromStore(requests, planned.store), plan, planned.cache_only, model)
    return graph.add(COLLECT, requests.names, spec)


def add_external(
    graph: Graph, name: str, model: Model, task: Task, items: Input[Prepared]
) -> Input[Collected]:
    names = name, items.names[0]
    if task.kind != "generate":
        problem = f"the {task.kind} scorer needs a model, not `responses`"
        return graph.add_failed(COLLECT, names, problem)
    if task.made_by.info.converses:
        return graph.add_failed(COLLECT, names, "a conversation needs a model, not `responses`")
    file = Path(responses_file(model, names[1]))
    separator = (task.fewshot or Fewshot(n=0)).separator
    arrangement = Arrangement("chat", False, separator, task.delimiter)
    source = FromFile(file, signature([file]), items, arrangement, task.limit is not None)
    return graph.add(COLLECT, names, CollectSpec(source))
