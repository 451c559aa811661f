"""Lay one part of the config over another: a later file, or Snakemake's `--config`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalmake.config.library import merged
from evalmake.config.task_libraries import chosen_tasks
from evalmake.config.tasks import Fewshot
from evalmake.config.yaml_file import Key, parse_yaml

COMMAND_LINE = "--config"


def read_overrides(parsed: Mapping[str, Any], words: Sequence[str]) -> dict[str, Any]:
    """Return the values of `--config`, from what Snakemake has `parsed` of its `words`.

    Snakemake makes text of every number in a list or a mapping, so those are read again.
    """
    nested: dict[str, Any] = {}
    for key, _, text in (word.partition("=") for word in words):
        if isinstance(parsed.get(key), dict | list):
            nested = merged(nested, {key: parse_yaml(text, f"{COMMAND_LINE} {key}")})
    return {**parsed, **nested}


def laid_over(earlier: dict[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two configs. Naming a task again drops none of the settings that it has so far.

    A list of tasks chooses among the earlier ones, and a mapping of tasks is merged with theirs.
    """
    tasks, named = earlier.get("tasks"), later.get("tasks")
    config: dict[str, Any] = merged(_with_paths_as_keys(earlier), _with_paths_as_keys(later))
    if is_list_of_names(named):
        config["tasks"] = chosen_tasks(later["tasks"], tasks if isinstance(tasks, dict) else {})
    elif isinstance(tasks, dict) and isinstance(named, dict):
        config["tasks"] = tasks | {
            name: merged_task(tasks.get(name), named[name]) for name in named
        }
    return config


def merged_task(earlier: Any, later: Any) -> Any:
    return earlier if later is None else merged(_in_long_form(earlier), _in_long_form(later))


def is_list_of_names(tasks: Any) -> bool:
    return isinstance(tasks, list) and all(isinstance(name, str) for name in tasks)


def keys_in(values: Any) -> Iterator[Key]:
    """Yield every key at every depth, with a list's positions as keys."""
    if isinstance(values, dict | list):
        for key, value in values.items() if isinstance(values, dict) else enumerate(values):
            yield (str(key),)
            yield from ((str(key), *inner) for inner in keys_in(value))


def _with_paths_as_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    """Write `name: PATH` as `name: {path: PATH}`, so that setting another key keeps the path."""
    sections = {key: config[key] for key in ("models", "judges") if key in config}
    return dict(config) | {
        key: {name: {"path": m} if isinstance(m, str) else m for name, m in models.items()}
        for key, models in sections.items()
        if isinstance(models, dict)
    }


def _in_long_form(task: Any) -> Any:
    """`fewshot: 5` sets `n` alone, and leaves the other keys of `fewshot` as they were."""
    has_fewshot = isinstance(task, dict) and "fewshot" in task
    return task | {"fewshot": Fewshot.expand(task["fewshot"])} if has_fewshot else task
