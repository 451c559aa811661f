"""Turn what a command or a caller asks for into config files, laid over the project's own."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from evalmake.config.library import is_task_file, task_files
from evalmake.config.loading import DEFAULT_FILE, Config, load_config, read_values
from evalmake.config.sources import Source
from evalmake.config.task_libraries import short_form
from evalmake.config.yaml_file import write_yaml
from evalmake.errors import ConfigError, suggest
from evalmake.system.digests import digest
from evalmake.system.layout import OVERLAYS

_NAMED_SECTIONS = ("models", "tasks", "judges", "loadtests")
_OVERLAY_PLACE = re.compile(rf"{re.escape(str(OVERLAYS))}/\w+\.yaml(, line \d+)?: ")
Entry = str | tuple[str, Any]  # as it is typed, or a name and its settings


@dataclass(frozen=True)
class Selection:
    """The part of a config to run, and what to change in it."""

    config_files: Sequence[Path] = ()  # by default, the default file if it exists
    models: Sequence[Entry] = ()
    tasks: Sequence[Entry] = ()
    limit: int | None = None
    settings: Sequence[tuple[str, Any]] = ()  # each a dotted key and its value

    @property
    def is_whole_config(self) -> bool:
        return not (self.models or self.tasks or self.settings) and self.limit is None

    @property
    def own_files(self) -> list[Path]:
        """Return the config files that the user wrote."""
        return list(self.config_files or [DEFAULT_FILE] * DEFAULT_FILE.exists())

    def write_overlays(self) -> list[Path]:
        """Return the config files that say all this: the user's own, and then overlays."""
        files = self.own_files
        if not files and not (self.models and self.tasks):
            raise ConfigError(
                f"there is no {DEFAULT_FILE} here, so name both a model and a task, or a config"
            )
        for overlay in self._choices(read_values(files)[0]):
            files.append(write_overlay(overlay))
        for key, value in self.settings:
            files.append(write_overlay(_setting(read_values(files)[0], key, value)))
        return files

    def _choices(self, values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        known_models, known_tasks = _names(values, "models"), _names(values, "tasks")
        models, tasks = dict[str, Any](), dict[str, Any]()
        for entry in _expanded(self.models, known_models, _groups(values)):
            name, model = entry if isinstance(entry, tuple) else _model(entry, known_models, models)
            models[name] = model
        for entry in _expanded(self.tasks, known_tasks, _averages(values)):
            name, task = entry if isinstance(entry, tuple) else _task(entry)
            if tasks.setdefault(name, task) != task:
                raise ConfigError(f"two of the tasks would be called '{name}'. Rename one file")
        if tasks:
            # A task's file stands for itself, and takes nothing from an entry of the same name.
            # A library's task keeps that entry's settings only if they are of the same task.
            renamed = {short_form(entry)[0]: entry for entry in tasks}
            kept = [
                renamed.get(name, name)
                for name in known_tasks
                if "extends" not in (tasks.get(name) or ())
            ]
            new = [name for name in tasks if name.partition("@")[0] not in kept]
            yield {"tasks": [*kept, *(n for n in new if n not in kept and not tasks[n])]}
        only = {"models": list(models), "tasks": [short_form(n)[0] for n in tasks]}
        overlay = {
            "models": {name: model for name, model in models.items() if model},
            "tasks": {name: task for name, task in tasks.items() if task},
            "only": {key: names for key, names in only.items() if names},
        }
        if self.limit is not None:
            overlay["only"]["limit"] = self.limit
        if any(overlay.values()):
            yield {key: value for key, value in overlay.items() if value}


def write_overlay(values: Mapping[str, Any]) -> Path:
    """Write some keys of a config to a file that is named after them, and return its path."""
    try:
        text = json.dumps(values, default=os.fspath)
    except TypeError as error:
        raise ConfigError(f"a setting is not a value that YAML could hold: {error}") from None
    path = OVERLAYS / f"{digest(text)[:16]}.yaml"
    write_yaml(path, json.loads(text), "Laid over the config, by a command's flags or from Python.")
    return path


def checked_config(files: Sequence[Path]) -> Config:
    """Load a config. A mistake in an overlay is shown by its key, since nobody wrote that file."""
    try:
        return load_config(files)
    except ConfigError as error:
        raise without_overlay_places(error) from None


def without_overlay_places(error: ConfigError) -> ConfigError:
    return ConfigError(_OVERLAY_PLACE.sub("", str(error)))


def as_name(text: str) -> str:
    """Return text with only the characters that are safe in a name."""
    return re.sub(r"[^\w.+-]+", "_", text).strip("_.+-")[-60:].lstrip("_.+-")


def _names(values: Mapping[str, Any], section: str) -> list[str]:
    return [str(name) for name in _mapping(values, section)]


def _mapping(values: Mapping[str, Any], key: str) -> dict[Any, Any]:
    found = values.get(key)
    return found if isinstance(found, dict) else {}


def _groups(values: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return each `group` with its models. The config has not been checked yet."""
    groups: dict[str, list[str]] = {}
    for name, model in _mapping(values, "models").items():
        if isinstance(model, dict) and model.get("group"):
            groups.setdefault(str(model["group"]), []).append(str(name))
    return groups


def _averages(values: Mapping[str, Any]) -> dict[str, list[str]]:
    averages = _mapping(_mapping(values, "report"), "averages").items()
    return {str(name): list(map(str, own)) for name, own in averages if isinstance(own, list)}


def _expanded(
    entries: Sequence[Entry], known: Collection[str], members: Mapping[str, list[str]]
) -> Iterator[Entry]:
    """Yield the entries, with its members in place of the name of a group or an average."""
    for entry in entries:
        is_of_several = isinstance(entry, str) and entry not in known and entry in members
        yield from members[str(entry)] if is_of_several else [entry]


def _model(text: str, known: Collection[str], chosen: Mapping[str, Any]) -> tuple[str, Any]:
    """Return a model's name and, unless the config has it, its entry."""
    if {text, text.rpartition("@")[0]} & {*known, *(name.partition("@")[0] for name in known)}:
        return text, None
    is_bare_word = "/" not in text and not Path(text).exists()
    if is_bare_word and get_close_matches(text.partition("@")[0], known, cutoff=0.75):
        hint = suggest(text.partition("@")[0], known)
        raise ConfigError(f"no model is called '{text}'. {hint}; or write a Hub id as OWNER/NAME")
    path = Path(os.path.abspath(text))  # noqa: PTH100 - A link keeps its own name.
    fixed = [part for part in path.parts if not re.search(r"[*?\[]", part)]
    entry = {"path": text}
    for name in (as_name(fixed[-1]), as_name(text), f"{as_name(text)}-{digest(text)[:4]}"):
        if name and name not in known and chosen.get(name, entry) == entry:
            break
    return name, entry


def _task(text: str) -> tuple[str, Any]:
    """Return a task's name and, if it is a file that the config would not find, its entry."""
    if not is_task_file(text):
        return text, None
    path = Path(text).expanduser()
    found = task_files().get(path.stem)
    if found and found.resolve() == path.resolve():
        return path.stem, None
    return path.stem, {"extends": str(path)}


def _setting(values: Mapping[str, Any], key: str, value: Any) -> dict[str, Any]:
    """Return the overlay that sets one dotted key, and leaves all others as they are."""
    first, _, rest = key.partition(".")
    if not all(key.split(".")):
        raise ConfigError(f"'{key}' is not a key. Write one such as tasks.gsm8k.fewshot")
    if first not in _NAMED_SECTIONS or not rest:
        return _nested(values, key.split("."), value)  # type: ignore[no-any-return]
    known = _names(values, first)
    # A name may have dots of its own, as Qwen2.5 does.
    matching = [name for name in known if f"{rest}.".startswith(f"{name}.")]
    name = max(matching, key=len, default=rest.partition(".")[0])
    inner = rest.removeprefix(name).split(".")[1:]
    is_new_model = first == "models" and name not in (*known, "*")
    if is_new_model and inner not in ([], ["path"], ["responses"]):
        raise ConfigError(f"{key}: no model is called '{name}'. {suggest(name, known)}")
    if inner[:1] == ["grid"] and inner[1:]:  # Its own keys are dotted.
        inner = ["grid", ".".join(inner[1:])]
    entries = values[first] if known else {}
    names = [name]
    if name == "*":  # Those that the run leaves out might not take the key.
        chosen = [each.partition("@")[0] for each in values.get("only", {}).get(first, ())]
        names = [each for each in known if not chosen or each.partition("@")[0] in chosen]
    return {first: {each: _nested(entries.get(each), inner, value) for each in names}}


def _nested(current: Any, keys: Sequence[str], value: Any) -> Any:
    if not keys:
        return value
    key, *rest = keys
    below = current.get(key) if isinstance(current, Mapping) else None
    nested = _nested(below, rest, value)
    if key == "data" and rest and isinstance(whole := Source.expand(below), dict):
        nested = whole | nested  # An overlay's `data` replaces all of the earlier one.
    return {key: nested}
