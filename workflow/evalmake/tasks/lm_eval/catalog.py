"""What lm-eval's YAML files declare, read without importing lm-eval or running a task's code."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from evalmake.system.atomic import write_text
from evalmake.system.file_hashes import mark, signature
from evalmake.system.plugins import is_editable
from evalmake.system.versions import install_command

VERSION = "0.4.13"
_FORMAT = 1  # of the saved catalog
_KEPT = (
    *("dataset_path", "output_type", "unsafe_code", "doc_to_image", "doc_to_audio"),
    *("class", "custom_dataset"),
)
_TELLING_KEYS = {"task", "group", "include", "dataset_path", "doc_to_text"}
# A `kind` (task, group or tag), a `file`, `members`, and those of a task's keys that matter here.
Entry = dict[str, Any]


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads `!function NAME` as text, and imports nothing."""


_Loader.add_constructor("!function", lambda _, node: f"!function {node.value}")


@dataclass(frozen=True, slots=True)
class Selection:
    """A task, group or tag, with all that it names."""

    name: str
    entries: dict[str, Entry]  # by name, with absolute paths
    tasks: list[Entry]  # with the keys that their groups override
    own_files: list[Path]  # the user's YAML files

    def yaml_files(self) -> list[Path]:
        """Return every YAML file that it is made of, the user's and lm-eval's."""
        files = (Path(entry["file"]) for entry in self.entries.values() if entry["file"])
        return [each for file in files for each in _read(file)[1]]

    def any_has(self, *keys: str) -> bool:
        return any(task.get(key) for task in self.tasks for key in keys)


def is_path(named: str) -> bool:
    return named.lower().endswith((".yaml", ".yml"))


def is_task_file(file: Path) -> bool:
    """Return whether a YAML file is one of lm-eval's, by keys that no file of evalmake's has."""
    try:
        return bool(_parse(file.absolute(), file.stat().st_mtime_ns).keys() & _TELLING_KEYS)
    except (OSError, yaml.YAMLError, TypeError):
        return False


@cache
def tasks_folder() -> Path:
    """Return the folder of lm-eval's own tasks. Raise ValueError if it is not installed."""
    spec = find_spec("lm_eval")
    if not (spec and spec.origin) or version("lm_eval") != VERSION:
        found = f"{version('lm_eval')} is installed" if spec else "it is not installed"
        advice = f"Run: {install_command(f'lm-eval[ifeval]=={VERSION}')}"
        raise ValueError(f"this needs lm-eval {VERSION}, and {found}. {advice}")
    return Path(spec.origin).resolve().parent / "tasks"


@cache
def catalog() -> dict[str, Entry]:
    """Return lm-eval's tasks, groups and tags. They are read once for each installation."""
    folder = tasks_folder()
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    saved = home / "evalmake" / f"lm-eval-{VERSION}-{_FORMAT}-{_state(folder)}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(saved.read_bytes()))
    entries = _index(folder.rglob("*.yaml"), f"{folder}/")
    with suppress(OSError):
        write_text(saved, json.dumps(entries))
    return entries


def _state(folder: Path) -> str:
    """Return a text that changes with any edit of a checkout, or a family added to a package."""
    if is_editable(folder):
        return signature(sorted(folder.rglob("*.yaml")))[:16]
    return str(len([path for path in folder.iterdir() if path.name != "__pycache__"]))


def select(named: str) -> Selection:
    """Return what a name or a YAML file stands for. Raise ValueError if there is no such thing."""
    file = Path(named).expanduser().absolute()
    return _select(named, f"{file} {mark(file)}" if is_path(named) else "")


@lru_cache(maxsize=256)
def _select(named: str, _state_of_file: str) -> Selection:
    known, own, name = catalog(), dict[str, Entry](), named
    if is_path(named):
        name, own = _own_entries(Path(named).expanduser())
    elif name not in known:
        near = [each for each in known if name.casefold()[:4] in each.casefold()]
        hint = "".join(f"Did you mean '{each}'? " for each in get_close_matches(name, near, n=1))
        raise ValueError(
            f"lm-eval has no task, group or tag called '{name}'. {hint}"
            "Search with `evalmake tasks --lm-eval WORD`"
        )
    entries: dict[str, Entry] = {}

    def tasks_of(member: Entry, overrides: Entry) -> Iterator[Entry]:
        member = dict(member)
        label = member.pop("name", "")
        if entry := own.get(label) or known.get(label):
            file = entry.get("file") and str(tasks_folder() / entry["file"])
            entries[label] = entry | {"file": file}
        entry = entry or {}
        overrides = overrides | {key: value for key, value in member.items() if key != "members"}
        if (members := entry.get("members", member.get("members"))) is None:
            yield entry | overrides
            return
        shared = {key: entry[key] for key in (*_KEPT, "has_code") if key in entry}
        for each in members:
            yield from tasks_of(each, shared | overrides)

    try:
        tasks = list(tasks_of({"name": name}, {}))
    except RecursionError:
        raise ValueError(f"the group '{name}' contains itself") from None
    files = (Path(own[label]["file"]) for label in entries if own.get(label, {}).get("file"))
    return Selection(name, entries, tasks, [path for file in files for path in _read(file)[1]])


def _own_entries(file: Path) -> tuple[str, dict[str, Entry]]:
    """Return the name that a user's file declares, and the entries that its group may name."""
    if not file.is_file():
        raise ValueError(f"there is no file {file} (paths are relative to {Path.cwd()})")
    try:
        config = _read(file.resolve())[0]
    except (OSError, yaml.YAMLError, RecursionError, TypeError) as error:
        raise ValueError(f"{file} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(name := config.get("group", config.get("task")), str):
        raise ValueError(f"{file} names no `task` and no `group`, as an lm-eval file must")
    folder, beside = file.resolve().parent, {}
    if "group" in config:
        # The project's own folder also holds results and models, which are not searched.
        beside = _index(folder.glob("*.yaml") if folder == Path.cwd() else folder.rglob("*.yaml"))
    return name, beside | _index([file.resolve()])


def _index(files: Iterable[Path], root: str = "") -> dict[str, Entry]:
    """Return the entries of these files. As in lm-eval, the first to take a name keeps it."""
    entries: dict[str, Entry] = {}
    for file in sorted(files, key=str):
        try:
            config = _read(file)[0]
            is_group = "group" in config and "class" not in config
            name, entry = config["group" if is_group else "task"], _summary(config)
            if name in entries or ".ipynb_checkpoints" in file.parts:
                continue
        except (OSError, yaml.YAMLError, RecursionError, TypeError, KeyError):
            continue  # It is a template, or no task at all.
        kind = "group" if is_group else "task"
        entries[name] = entry | {"kind": kind, "file": str(file).removeprefix(root)}
        tags = [] if is_group else config.get("tag") or []
        for tag in tags if isinstance(tags, list) else [tags]:
            tagged = entries.setdefault(tag, {"kind": "tag", "members": []})
            if tagged["kind"] == "tag":
                tagged["members"].append({"name": name})
    return entries


def _summary(config: dict[str, Any]) -> Entry:
    entry = {key: config[key] for key in _KEPT if config.get(key)}
    if revision := (config.get("dataset_kwargs") or {}).get("revision"):
        entry["revision"] = str(revision)
    if any(word in repr(config) for word in ("!function", "hf_evaluate")):
        entry["has_code"] = True
    if "group" in config and "class" not in config:
        members = config.get("task") if isinstance(config.get("task"), list) else []
        entry["members"] = [
            _summary(each) | {"name": each.get("group") or each.get("task")}
            if isinstance(each, dict)
            else {"name": each}
            for each in members or []
        ]
    return entry


def _read(file: Path) -> tuple[dict[str, Any], list[Path]]:
    """Return a file's keys laid over those of the files that it includes, and all those files."""
    config = dict(_parse(file.absolute(), file.stat().st_mtime_ns))
    merged, files = dict[str, Any](), [file]
    includes = config.pop("include", [])
    for name in includes if isinstance(includes, list) else [includes]:
        included, more = _read(file.parent / name)
        merged |= included
        files += more
    return merged | config, files


@cache
def _parse(file: Path, _changed_ns: int) -> dict[str, Any]:
    config = yaml.load(file.read_bytes(), _Loader)
    if not isinstance(config, dict):
        raise TypeError(f"{file} has no keys at the top")
    return config
