"""From files to a checked `Experiment`, or to a list of what is wrong and where."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from evalmake.config.cells import is_needed, narrowed, tasks_of_entries, unknown_names
from evalmake.config.experiment import (
    Experiment,
    SharedSettings,
    prompt_settings,
    responses_file,
    template_file,
)
from evalmake.config.library import BUILT_IN, is_task_file, task_files
from evalmake.config.overrides import (
    COMMAND_LINE,
    keys_in,
    laid_over,
    merged_task,
)
from evalmake.config.section import Section
from evalmake.config.summaries import summary_problems, without_absent_tasks
from evalmake.config.task_libraries import library_advice
from evalmake.config.tasks import library_of
from evalmake.config.variants import Ablation, Ablations
from evalmake.config.yaml_file import Key, read_yaml
from evalmake.errors import ConfigError, suggest
from evalmake.system.user_code import function_file

DEFAULT_FILE = Path("config/config.yaml")
_BRANCHES = ("str", "int", "constrained-int")
Problem = tuple[Key, str]
S = TypeVar("S", bound=Section)


@dataclass(frozen=True, slots=True)
class Config:
    experiment: Experiment
    places: Mapping[Key, str]

    def where(self, *key: str) -> str:
        """The file, the line and the dotted name of a key, to begin a message with."""
        return _where(self.places, key)


def load_config(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Read config files, later ones over earlier ones, and `overrides` over all of them."""
    values, places = read_values(files, overrides)
    experiment = validated(Experiment, _with_variants(values, places), places)
    found = [*_missing_files(experiment), *_conflicts(experiment)]
    needed = [(key, message) for key, message in found if is_needed(experiment, key)]
    if problems := [
        *needed,
        *unknown_names(experiment, places),
        *summary_problems(experiment, places),
    ]:
        raise _listing(places, problems)
    return Config(without_absent_tasks(narrowed(experiment)), places)


def read_values(
    files: Sequence[Path], overrides: Mapping[str, Any] | None = None
) -> tuple[dict[str, Any], dict[Key, str]]:
    """Return a config's unchecked values, with task files read in, and where each was written."""
    values, places = _read(files)
    values = laid_over(values, overrides or {})
    places |= dict.fromkeys(keys_in(dict(overrides or {})), COMMAND_LINE if files else places[()])
    if isinstance(values.get("tasks"), dict):
        values["tasks"] = {
            name: _with_task_file(str(name), {} if task is None else task, places)
            for name, task in values["tasks"].items()
        }
    return values, places


def load_shared_settings(files: Sequence[Path] | None) -> SharedSettings:
    """With no files named, the default one is read if it exists."""
    values, places = _read(files or [DEFAULT_FILE] * DEFAULT_FILE.exists())
    shared = {key: value for key, value in values.items() if key in SharedSettings.model_fields}
    return validated(SharedSettings, shared, places)


def validated(section: type[S], values: Any, places: Mapping[Key, str] | str) -> S:
    """`places` says where each key was written, or where all were."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        places = {(): places} if isinstance(places, str) else places
        raise _listing(places, [_problem(details) for details in error.errors()]) from None


def _read(files: Sequence[Path]) -> tuple[dict[str, Any], dict[Key, str]]:
    values: dict[str, Any] = {}
    places: dict[Key, str] = {(): "the config"}
    for document in map(read_yaml, files):
        values = laid_over(values, document.values)
        places |= document.places
    return values, places


def _with_task_file(name: str, task: Any, places: dict[Key, str]) -> Any:
    """Lay a task's keys over those of the task file that it names or extends."""
    if isinstance(task, dict) and library_of(task) and "extends" not in task:
        return task
    files, seen = task_files(), set()
    parent = task.get("extends", name) if isinstance(task, dict) else None
    if is_task_file(str(parent)):
        files[str(parent)] = Path(str(parent))
    has_no_rows = isinstance(task, dict) and not task.keys() & {"data", "source", "prompt"}
    is_unknown = parent is not None and str(parent) not in files
    if is_unknown and has_no_rows and (advice := library_advice(str(parent), None)):
        raise _listing(places, [(("tasks", name), advice)])
    if is_unknown and (parent != name or not task):
        hint = suggest(str(parent), files)
        message = f"no task file is called '{parent}'. {hint}; or give `data`, `prompt`, `scorer`"
        raise _listing(places, [(("tasks", name), message)])
    while path := files.get(str(parent)):
        if path in seen:  # A user's file may extend the built-in that it hides.
            path = BUILT_IN / f"{parent}.yaml"
            if path in seen or not path.exists():
                message = f"'{parent}' extends itself"
                raise _listing(places, [(("tasks", name, "extends"), message)])
        seen.add(path)
        if path.parent != BUILT_IN and (advice := library_advice(name, path)):
            raise _listing(places, [(("tasks", name), advice)])
        document = read_yaml(path)
        for key, place in document.places.items():
            places.setdefault(("tasks", name, *key), place)
        task, parent = merged_task(document.values, task), document.values.get("extends")
        if parent is not None and str(parent) not in files:
            raise ConfigError(f"{path}: extends: unknown task. {suggest(str(parent), files)}")
    return task


def _with_variants(values: dict[str, Any], places: dict[Key, str]) -> dict[str, Any]:
    """Return the config with a task for each variant, and add where their keys were written."""
    if not isinstance(values.get("tasks"), dict):
        return values
    tasks = {}
    for name, task in values["tasks"].items():
        if not (isinstance(task, dict) and (task.get("variants") or task.get("grid"))):
            tasks[name] = task
            continue
        ablation = {"tasks": {name: {key: task.get(key) for key in Ablation.model_fields}}}
        (checked,) = validated(Ablations, ablation, places).tasks.values()
        written = {key[2:]: at for key, at in places.items() if key[:2] == ("tasks", str(name))}
        for own_name, own, own_places in checked.expanded(str(name), task, written):
            if own_name in tasks or own_name in values["tasks"]:
                raise _listing(places, [(("tasks", str(name)), f"two tasks are called {own_name}")])
            tasks[own_name] = own
            places |= {("tasks", own_name, *key): at for key, at in own_places.items()}
    return values | {"tasks": tasks}


def _problem(details: ErrorDetails) -> Problem:
    # Pydantic puts the branch of a union, such as `list[str]`, among the keys.
    parts = [str(part) for part in details["loc"]]
    key = tuple(part for part in parts if "[" not in part and part not in _BRANCHES)
    message = details["msg"].removeprefix("Value error, ")
    if details["type"] == "mistake":
        return (*key, *details["ctx"]["key"].split(".")), message
    if details["type"] == "missing":
        return key, "is required"
    if details["type"] == "model_type":
        message = "Input should be a mapping of keys to values"
    if details["type"] != "value_error":
        message = f"{message.replace('Input should', 'must')}, but is {details['input']!r:.80}"
    return key, message


def _missing_files(experiment: Experiment) -> Iterator[Problem]:
    wanted: list[tuple[str, str, str, str | None]] = []
    for name, task in experiment.tasks.items():
        wanted += [("tasks", name, key, source.file) for key, source in task.sources().items()]
        wanted += [("tasks", name, k, str(function_file(f))) for k, f in task.functions().items()]
        wanted.append(("tasks", name, "chat_template", template_file(task.chat_template)))
    for name, model in experiment.models.items():
        wanted.append(("models", name, "chat_template", template_file(model.chat_template)))
        wanted += [
            ("models", name, "responses", responses_file(model, task))
            for task in tasks_of_entries(experiment).get(name, ())
        ]
    for name, model in experiment.judges.items():
        wanted.append(("judges", name, "chat_template", template_file(model.chat_template)))
    for section, name, key, file in wanted:
        if file and not Path(file).is_file():
            folder = Path(file).parent
            near = [path.name for path in folder.glob("[!.]*") if path.is_file()]
            hint = f". {suggest(Path(file).name, near)}" if near else ""
            message = f"there is no file {file} (paths are relative to {Path.cwd()}){hint}"
            yield (section, name, *key.split(".")), message


def _conflicts(experiment: Experiment) -> Iterator[Problem]:
    models, baseline = experiment.models, experiment.baseline
    known = {*models, *(name.partition("@")[0] for name in models)}
    known |= {model.group for model in models.values() if model.group}
    if baseline and baseline not in known and baseline.partition("@")[0] not in known:
        yield ("baseline",), f"no model is called '{baseline}'. {suggest(baseline, known)}"
    for task_name, task in experiment.tasks.items():
        if task.runs_model_code and not experiment.allow_code_execution:
            advice = "To allow that, in a sandbox, set `allow_code_execution: true` at the top"
            yield ("tasks", task_name), f"it runs code that a model wrote. {advice}"
        for judging in filter(None, (scorer.judging for scorer in task.scorer)):
            judge, key = judging.model, ("tasks", task_name, "scorer")
            able = [name for name, model in (models | experiment.judges).items() if model.path]
            if judge not in able:
                yield key, f"`judges` has no model called '{judge}'. {suggest(judge, able)}"
                continue
            model = experiment.judge(judge)
            sampling = judging.sampling_with(model.sampling)
            if conflict := sampling.conflict(model.engine_name):
                section = "judges" if judge in experiment.judges else "models"
                own = conflict[0] in model.sampling.model_fields_set
                owner = (section, judge) if own else key
                yield (*owner, "sampling", conflict[0]), conflict[1]
    for section in ("models", "judges"):
        for name, model in getattr(experiment, section).items():
            if model.gpus == "auto" and not experiment.gpu_memory_gb:
                yield (section, name, "gpus"), "`auto` needs `gpu_memory_gb` at the top, such as 80"
    for model_name, model in models.items():
        for task_name, task in experiment.tasks.items():
            if model.responses or task.kind != "generate" or not model.runs(task_name):
                continue
            if task.made_by.info.kind:  # Its own settings join these when it is rendered.
                continue
            if conflict := prompt_settings(model, task).sampling.conflict(model.engine_name):
                own = conflict[0] in model.sampling.model_fields_set
                owner = ("models", model_name) if own else ("tasks", task_name)
                yield (*owner, "sampling", conflict[0]), conflict[1]


def _where(places: Mapping[Key, str], key: Key) -> str:
    place = next(places[key[:end]] for end in range(len(key), -1, -1) if key[:end] in places)
    return f"{place}: {'.'.join(key)}" if key else place


def _listing(places: Mapping[Key, str], problems: Sequence[Problem]) -> ConfigError:
    """One line for each key. Of a union's complaints, those about its inner keys say most."""
    messages = dict(reversed(problems))
    inner = {key[:end] for key in messages for end in range(len(key))}
    keys = [key for key in dict(problems) if key not in inner]
    lines: dict[object, str] = {}
    for key in keys:  # A mistake that all of a task's variants have was written only once.
        is_of_task = key[:1] == ("tasks",) and len(key) > 1
        written = (key[1].partition("@")[0], *key[2:]) if is_of_task else key
        lines.setdefault((written, messages[key]), f"{_where(places, key)}: {messages[key]}")
    return ConfigError("\n".join(lines.values()))
