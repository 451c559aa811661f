"""What render, collect and score are told about one model on one task."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from evalmake.config.experiment import Experiment, prompt_settings, responses_file, template_file
from evalmake.config.models import Model
from evalmake.config.sampling import Reasoning
from evalmake.config.tasks import Fewshot, Task
from evalmake.pipeline.sources import code_hash
from evalmake.stages.render.arrangement import Arrangement
from evalmake.system.file_hashes import signature

_NO_EXAMPLES = Fewshot(n=0)


def render_settings(experiment: Experiment, model: Model, task: Task) -> dict[str, Any]:
    """The values of `render.settings.CellSettings`."""
    settings = prompt_settings(model, task).model_dump(mode="json", exclude_none=True)
    if file := template_file(settings.get("chat_template")):
        settings["chat_template"] = Path(file).read_text(encoding="utf-8")
    options, fewshot = task.scorer[0].options, task.fewshot or _NO_EXAMPLES
    if fewshot.order == "pfgen":
        settings["pfgen_examples"] = fewshot.n
    return settings | {
        "kind": task.kind,
        "seed": experiment.seed,
        "salt": experiment.salt,
        "system": model.system,
        "shots_as_turns": fewshot.format == "turns",
        "separator": fewshot.separator,
        "delimiter": task.delimiter,
        "letters": task.kind == "likelihood" and options.get("letters", False),
        "keep_spaces": task.kind == "likelihood" and options.get("keep_spaces", False),
        "window": options.get("window") if task.kind == "perplexity" else None,
    }


def locked_cells(experiment: Experiment, model: str) -> dict[str, Any]:
    cells = experiment.lock.cells.get(model, {}) if experiment.lock else {}
    return {task: cell.model_dump(include={"decoding", "requests"}) for task, cell in cells.items()}


def collect_settings(experiment: Experiment, rendering: dict[str, Any]) -> dict[str, Any]:
    """Collect does not come after the render job, whose recipe changes with any of the tasks."""
    return {"store": experiment.store, "settings": rendering, "code": code_hash("render")}


def external_settings(model: Model, name: str, task: Task) -> dict[str, Any]:
    file = responses_file(model, name)
    return {
        "responses": file,
        "file": signature([Path(file)]),
        "kind": task.kind,
        "limited": task.limit is not None,
        "separator": (task.fewshot or _NO_EXAMPLES).separator,
        "delimiter": task.delimiter,
    }


def score_settings(model: Model, task: Task) -> dict[str, Any]:
    tags = model.reasoning or task.reasoning or Reasoning()
    code = [Path(file) for key, file in task.functions().items() if key != "transform"]
    own: dict[str, dict[str, Any]] = {"pfgen": {"mode": prompt_settings(model, task).mode}}
    if task.language:
        own |= {name: {"language": task.language} for name in ("number", "math", "text")}
    return {
        "scorers": [
            {"name": s.name, "title": s.title, "options": s.options | own.get(s.name, {})}
            for s in task.scorer
        ],
        "reasoning_tags": [tags.open, tags.close],
        "code": signature(code),
    }


def dataset_settings(name: str, model: Model, task: Task) -> dict[str, Any] | None:
    """None if the cell exports nothing."""
    pfgen = next((scorer for scorer in task.scorer if scorer.name == "pfgen"), None)
    if not (task.export or pfgen):
        return None
    settings, fewshot = prompt_settings(model, task), task.fewshot or _NO_EXAMPLES
    turns = fewshot.format == "turns"
    config = {"model": model.path or name, "mode": settings.mode, "num_examples": fewshot.n}
    config |= {"prefix": task.prefix, "chat_template": settings.chat_template}
    column = "extracted" if not pfgen or pfgen is task.scorer[0] else f"{pfgen.title}:extracted"
    return {
        "forms": task.export,
        "how": asdict(Arrangement(settings.mode or "", turns, fewshot.separator, task.delimiter)),
        "opening_tag": (settings.reasoning or Reasoning()).open,
        "pfgen": pfgen and {"config": config, "column": column},
    }
