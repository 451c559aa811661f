"""What decides a cell's requests."""

from dataclasses import dataclass, field
from typing import Any

from evalmake.config.experiment import Experiment
from evalmake.config.lock import LockedCell
from evalmake.config.models import Model
from evalmake.scorers.registry import Kind
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.prepare.spec import Items
from evalmake.stages.render.chat_format import ChatFormat
from evalmake.stages.render.settings import CellSettings
from evalmake.stages.steps import Graph, Input, Stage


@dataclass(frozen=True, slots=True)
class RenderSpec:
    model: Input[Fingerprint]
    items: Input[Items]
    settings: CellSettings
    locked: LockedCell | None = None


@dataclass(frozen=True, slots=True)
class Rendered:
    """What a report or an explanation needs to know of a table of requests."""

    requests: int
    requests_digest: str
    identity: str
    parts: dict[str, Any]  # of the identity
    n: int  # samples of each item
    seed: int
    salt: str
    kind: Kind
    context: int
    mode: str
    decoding: dict[str, Any]  # what differs from the defaults of `Decoding`, and `max_turns`
    has_chat_template: bool
    chat_format: ChatFormat = field(default_factory=ChatFormat)
    doubts: list[str] = field(default_factory=list)  # for the user
    # The model's `system` and the `chat_template_args`, where set. None if that is not known.
    framing: dict[str, Any] | None = None

    @property
    def converses(self) -> bool:
        """Return whether each request stands for a whole conversation."""
        return "max_turns" in self.decoding


LIGHT = "evalmake.stages.render.light_transformers"
RENDER = Stage(
    "render", RenderSpec, Rendered, "evalmake.stages.render.run:run", keeps_models_whole=True
)


def add_render(
    graph: Graph, experiment: Experiment, model: Model, spec: RenderSpec
) -> Input[Rendered]:
    """A model that has code of its own gets a process of its own, and may need torch there."""
    names = (*spec.model.names, *spec.items.names)
    everyone = (*experiment.models.values(), *experiment.judges.values())
    is_light = not (model.served or any(each.trust_remote_code for each in everyone))
    process = names[0] if model.trust_remote_code else ""
    return graph.add(RENDER, names, spec, process=process, imports=LIGHT if is_light else "")
