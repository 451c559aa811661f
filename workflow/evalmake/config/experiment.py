"""The whole config."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evalmake.config.loadtests import LoadTest
from evalmake.config.lock import FIRST_RELEASE, Lock
from evalmake.config.models import Model
from evalmake.config.report import Report
from evalmake.config.section import Count, Flag, Location, Name, Section, Text, listed
from evalmake.config.tasks import PromptSettings, Task
from evalmake.config.trackers import Tracker
from evalmake.config.variants import Variant


class Shards(Section):
    """How each engine's work is split. A plain number is `count`."""

    max: Count = 16
    count: Count | None = None
    time_limit_min: Count = 240

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"count": value} if isinstance(value, int) else value


class Only(Section):
    """The part of the config to run. `evalmake run` sets it from its flags."""

    models: Annotated[list[Text], BeforeValidator(listed)] = Field(default_factory=list)
    tasks: Annotated[list[Text], BeforeValidator(listed)] = Field(default_factory=list)
    limit: Count | None = None


class SharedSettings(Section):
    """What the workflow shares with `evalmake cache` and the Python API, which need no tasks."""

    seed: int = 0
    store: Location = ".evalmake/store"
    deterministic: Flag = False
    cache_only: Flag = False
    salt: Text = ""
    gpu_memory_gb: Annotated[float, Field(gt=0)] | None = None
    pathvars: dict[str, str] = Field(default_factory=dict)
    models: dict[Name, Model] = Field(default_factory=dict)


class Experiment(SharedSettings):
    shards: Shards = Shards()
    keep_engine_min: Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)] = 0
    baseline: Text | None = None
    allow_code_execution: Flag = False
    models: Annotated[dict[Name, Model], Field(min_length=1)]
    tasks: Annotated[dict[Name, Task], Field(min_length=1)]
    judges: dict[Name, Model] = Field(default_factory=dict)
    loadtests: dict[Name, LoadTest] = Field(default_factory=dict)
    report: Report = Report()
    trackers: Annotated[list[Tracker], BeforeValidator(listed)] = Field(default_factory=list)
    only: Only = Only()
    lock: Lock | None = None

    @model_validator(mode="after")
    def _ask_as_the_locks_release_did(self) -> Self:
        if self.lock and self.lock.libraries.get("evalmake") == FIRST_RELEASE:
            for task in self.tasks.values():
                task.scorer[:] = [
                    scorer.model_copy(
                        update={**scorer.info.first_release_options, **scorer.options}
                    )
                    for scorer in task.scorer
                ]
        return self

    def ablations(self) -> dict[str, dict[str, Variant]]:
        """Return each varied task's variants by their names as tasks, with the reference first."""
        found: dict[str, dict[str, Variant]] = {}
        for name, task in self.tasks.items():
            if task.variant:
                found.setdefault(task.variant.of, {})[name] = task.variant
        return found

    def reference(self, name: str) -> str:
        """Return the first variant of a varied task, and any other name as it is."""
        return next((n for n, t in self.tasks.items() if t.variant and t.variant.of == name), name)

    def shown_metrics(self, task: str) -> list[str]:
        """Return the metrics that `report.metrics` names for a task, or for the one it varies."""
        variant, named = self.tasks[task].variant, self.report.metrics
        return named.get(task) or named.get(variant.of if variant else task, [])

    def judge(self, name: str) -> Model:
        return self.judges.get(name) or self.models[name]


def prompt_settings(model: Model, task: Task) -> PromptSettings:
    """Return a task's settings merged with a model's. The model's win."""
    is_chat = task.messages or task.made_by.info.converses
    mode = model.mode or task.mode or ("chat" if is_chat else "completion")
    return PromptSettings(
        mode=mode,
        chat_template=model.chat_template or task.chat_template,
        chat_template_args=task.chat_template_args | model.chat_template_args,
        sampling=task.sampling_in(mode).overridden_by(model.sampling),
        truncate=model.truncate or task.truncate or "error",
        max_prompt_tokens=model.max_prompt_tokens or task.max_prompt_tokens,
        reasoning=model.reasoning or task.reasoning,
    )


def responses_file(model: Model, task: str) -> str:
    return (model.responses or "").replace("{task}", task)


def template_file(chat_template: str | None) -> str | None:
    """Return the path that `chat_template` names, or None if it is unset or Jinja text."""
    inline = chat_template is None or "{{" in chat_template or "{%" in chat_template
    return None if inline else chat_template
