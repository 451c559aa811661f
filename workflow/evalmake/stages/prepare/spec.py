"""What decides a task's items. Scorers do not, so changing one prepares nothing again."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalmake.config.library import BUILT_IN
from evalmake.config.loading import Config
from evalmake.config.tasks import ItemSettings
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.stages.fetch.spec import (
    Downloaded,
    LibraryTask,
    add_data_download,
    add_library_download,
    add_references_download,
)
from evalmake.stages.steps import UNHASHED, Graph, Input, Stage
from evalmake.system.file_hashes import signature
from evalmake.tasks.registry import SOURCES


@dataclass(frozen=True, slots=True)
class PrepareSpec:
    task: ItemSettings
    seed: int
    choices_as_text: bool
    source: str
    plugin: str  # a hash of the source's code, if another package provides it
    downloads: dict[str, Input[Downloaded]]  # by the source's key in the config
    references: Input[Downloaded] | None
    local_files: str  # their signature
    locked: dict[str, str]  # the hash of each file, in a run from a lock
    # Where each key of the task was written.
    places: dict[str, str] = field(metadata=UNHASHED)
    # What would otherwise fail only after the answers had been generated.
    scorer_templates: dict[str, tuple[str, list[str]]] = field(metadata=UNHASHED)
    runs_code: bool = field(metadata=UNHASHED)
    planned: dict[str, Any] | None = None  # the settings of a source that makes a plan


@dataclass(frozen=True)
class Items:
    """What goes with a table of items."""

    shots: list[tuple[str, str]]  # the prompt and the answer of each worked example


@dataclass(frozen=True)
class Prepared(Items):
    types: dict[str, list[str]]  # of each field of the rows
    doubts: list[str]
    files: dict[str, Path] = field(default_factory=dict)  # by their keys in the config
    hashes: dict[str, str] = field(default_factory=dict)  # of those files, and of the transform
    references: Path | None = None
    # As the source's `ItemSummary` has them.
    own_files: dict[str, list[Path]] = field(default_factory=dict)
    for_scorer: dict[str, Any] = field(default_factory=dict)
    protocol: dict[str, Any] = field(default_factory=dict)


PREPARE = Stage("prepare", PrepareSpec, Prepared, "evalmake.stages.prepare.run:run")


def local_files(task: ItemSettings) -> dict[str, Path]:
    return {key: Path(source.file) for key, source in task.sources().items() if source.file}


def examples_on_hub(config: Config, name: str) -> str | None:
    """Return a notice if a task has local rows, but still inherits its examples from the Hub."""
    sources = config.experiment.tasks[name].sources()
    rows, shots = sources.get("data"), sources.get("fewshot.data")
    place = config.places.get(("tasks", name, "fewshot", "data"), "")
    is_inherited = Path(place).resolve().parent == BUILT_IN.resolve()
    if not (is_inherited and rows and rows.file and shots and shots.hub):
        return None
    return (
        f"{name}: `data` is a local file, but `fewshot.data` is still on the Hub ({shots.hub}). "
        "To run without the Hub, set that to a file too, or set `fewshot: 0`"
    )


def add_prepare(graph: Graph, config: Config, name: str, pins: Pins) -> Input[Prepared]:
    experiment, task = config.experiment, config.experiment.tasks[name]
    source, references = task.made_by, None
    try:
        plan = source.info.plan(experiment, name, pins) if source.info.plan else None
        remote = {key: rows for key, rows in task.sources().items() if not rows.file}
        downloads = {key: add_data_download(graph, rows, pins) for key, rows in remote.items()}
    except EvalmakeError as error:
        problem = ". ".join(filter(None, [str(error), examples_on_hub(config, name)]))
        return graph.add_failed(PREPARE, (name,), problem)
    if plan and plan.downloading:
        wanted = LibraryTask(source.name, plan.downloading, task.references)
        references = add_library_download(graph, wanted)
    if scorer := task.benchmark_scorer:
        references = add_references_download(graph, str(scorer.info.benchmark), task.references)
    settings = task.model_dump(include=set(ItemSettings.model_fields), exclude_none=True)
    if source.info.chooses_examples:
        settings.pop("fewshot", None)
    items = ItemSettings.model_validate(settings)
    places = {".".join(k[2:]): at for k, at in config.places.items() if k[:2] == ("tasks", name)}
    spec = PrepareSpec(
        task=items,
        seed=experiment.seed if task.shuffle_choices else 0,
        choices_as_text=task.kind == "likelihood" and not task.scorer[0].options.get("letters"),
        source=source.name,
        plugin=SOURCES.plugin_hash(source.name),
        downloads=downloads,
        references=references,
        local_files=signature(local_files(items).values()),
        locked=experiment.lock.tasks.get(name, {}) if experiment.lock else {},
        places={"": config.places[()]} | places,
        scorer_templates={f"scorer.{k}": v for s in task.scorer for k, v in s.templates().items()},
        runs_code=task.runs_model_code,
        planned=plan.settings if plan else None,
    )
    if plan:
        return graph.add(PREPARE, (name,), spec, process=name, imports=source.info.items)
    has_own_code = task.transform or task.environment or spec.plugin
    return graph.add(PREPARE, (name,), spec, process=name if has_own_code else "")
