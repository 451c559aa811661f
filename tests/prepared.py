"""A task's items and prompts, from a config file, without Snakemake or a model."""

import json
from pathlib import Path

import yaml

from evalmake.config.loading import load_config
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.render.conversation import conversation
from evalmake.system.tables import read_table_rows
from evalmake.tasks.templated.items import prepare


def jsonl(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def load_task(name, settings, seed=0):
    """Load a config, written to the working directory, that has this one task."""
    values = {
        "seed": seed,
        "allow_code_execution": True,
        "models": {"m": "lab/model"},
        "tasks": {name: settings},
    }
    Path("config.yaml").write_text(yaml.safe_dump(values, sort_keys=False))
    return load_config([Path("config.yaml")])


def prepared(name, settings, seed=0):
    """Each item, with the text of its whole prompt as `prompt`."""
    config = load_task(name, settings, seed)
    task, output = config.experiment.tasks[name], Path("items.parquet")
    files = {key: Path(source.file) for key, source in task.sources().items()}
    as_text = task.kind == "likelihood" and not task.scorer[0].options.get("letters")
    receipt = prepare(
        task, files, seed, as_text, output, lambda key: config.where("tasks", name, *key.split("."))
    )
    how = Arrangement("chat", False, "\n\n", task.delimiter)
    items = list(read_table_rows(output))
    for item in items:
        messages = conversation(item, [receipt.shots[n] for n in item["shots"]], how)
        item["prompt"] = "\n\n".join(message["content"] for message in messages)
    return items
