"""All that turns items into requests, with the model's overrides applied."""

from pathlib import Path

from pydantic import Field

from evalmake.config.experiment import SharedSettings, prompt_settings, template_file
from evalmake.config.models import Model
from evalmake.config.tasks import Fewshot, PromptSettings, Task, TaskSource
from evalmake.scorers.registry import Kind
from evalmake.tasks.registry import DEFAULT_SOURCE, SOURCES


class CellSettings(PromptSettings):
    kind: Kind = "generate"
    seed: int = 0
    salt: str = ""
    system: str | None = None  # the model's
    tool_format: str = "auto"
    shots_as_turns: bool = False
    separator: str = "\n\n"
    delimiter: str = " "
    letters: bool = False
    keep_spaces: bool = False
    window: int | None = None
    source: TaskSource = Field(default_factory=lambda: TaskSource(name=DEFAULT_SOURCE))
    examples: int = 0  # how many worked examples, if the source chooses them
    plugin: str = ""  # a hash of the source's code, if another package provides it


def cell_settings(experiment: SharedSettings, model: Model, task: Task) -> CellSettings:
    """Return the settings that decide a cell's requests."""
    settings = prompt_settings(model, task).model_dump(mode="json", exclude_none=True)
    if file := template_file(settings.get("chat_template")):
        settings["chat_template"] = Path(file).read_text(encoding="utf-8")
    options, fewshot = task.scorer[0].options, task.fewshot or Fewshot(n=0)
    source = task.made_by
    return CellSettings(
        **settings,
        kind=task.kind,
        seed=experiment.seed,
        salt=experiment.salt,
        system=model.system,
        tool_format=model.tool_format,
        shots_as_turns=fewshot.format == "turns",
        separator=fewshot.separator,
        delimiter=task.delimiter,
        letters=task.kind == "likelihood" and options.get("letters", False),
        keep_spaces=task.kind == "likelihood" and options.get("keep_spaces", False),
        window=options.get("window") if task.kind == "perplexity" else None,
        source=source,
        examples=fewshot.n if source.info.chooses_examples else 0,
        plugin=SOURCES.plugin_hash(source.name),
    )
