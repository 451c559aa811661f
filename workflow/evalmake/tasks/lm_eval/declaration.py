"""What the source `lm_eval` declares, and what it works out from the config before any job."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from evalmake.config.experiment import Experiment, prompt_settings
from evalmake.config.section import mistake
from evalmake.config.tasks import Fewshot, ItemSettings, Task
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.scorers.registry import Kind
from evalmake.system.file_hashes import signature
from evalmake.tasks.lm_eval import catalog
from evalmake.tasks.registry import SourceInfo, SourcePlan

_OWN_KEYS = ("lm_eval", "splits", "revisions", "metadata")
# The keys with which other tasks make their items, and some more that do not apply.
_NOT_APPLIED = ("truncate", "delimiter", "language", "completion_stop")
_REFUSED_KEYS = {*ItemSettings.model_fields, *_NOT_APPLIED} - {
    *_OWN_KEYS,
    *("limit", "fewshot", "system"),
}
_FILE_FORMATS = ("json", "csv", "parquet", "text", "arrow", "pandas", "xml")
_FEWSHOT_SEED = 1234  # lm-eval's default


@dataclass(frozen=True, slots=True)
class Loading:
    """All that decides which of lm-eval's tasks are loaded, and with what data."""

    named: str  # a name, or a YAML file
    own_files: str  # the signature of the user's YAML files
    revisions: dict[str, str]  # the commit of each Hub dataset
    splits: dict[str, dict[str, Any]]  # the files that stand in for its dataset
    metadata: dict[str, Any]
    allow_code_execution: bool


@dataclass(frozen=True, slots=True)
class Building:
    """What lm-eval's flags would say."""

    limit: int | None
    fewshot: int | None
    fewshot_seed: int
    fewshot_as_turns: bool
    repeats: int | None
    system: str | None
    forms: list[tuple[bool, str | None]]  # whether a model chats, and its own system message


def is_hub_id(path: str) -> bool:
    """Return whether a `dataset_path` names a Hub dataset, and not a format or a local folder."""
    is_id = bool(re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", path))
    return is_id and path not in _FILE_FORMATS and not Path(path).exists()


def _check_task(task: Task) -> None:
    if not task.lm_eval:
        raise mistake("source", "name the task instead, as in `lm_eval: gsm8k`")
    try:
        selection = catalog.select(task.lm_eval)
    except ValueError as error:
        raise mistake("lm_eval", str(error)) from None
    if selection.any_has("doc_to_image", "doc_to_audio"):
        raise mistake("lm_eval", f"{selection.name} needs images or audio. evalmake sends text")
    for key in sorted(task.model_dump(exclude_defaults=True).keys() & _REFUSED_KEYS):
        advice = "To change it, write a YAML file that includes lm-eval's, and name that file"
        raise mistake(key, f"an lm-eval task does not take this. {advice}")
    if [scorer.name for scorer in task.scorer] != ["lm_eval"]:
        raise mistake("scorer", "an lm-eval task has its own filters and metrics. Remove this")
    given = task.fewshot.model_dump(exclude_defaults=True) if task.fewshot else {}
    for key in sorted(given.keys() - {"n", "seed", "format"}):
        raise mistake(f"fewshot.{key}", "an lm-eval task takes only `n`, `seed` and `format`")
    for name, source in (task.splits or {}).items():
        if not source.file:
            raise mistake(f"splits.{name}", "must be a local file")


def _kind(task: Task) -> Kind:
    types = {each.get("output_type") for each in catalog.select(str(task.lm_eval)).tasks}
    return "generate" if types & {"generate_until", None} else "likelihood"


def _runs_model_code(task: Task) -> bool:
    return catalog.select(str(task.lm_eval)).any_has("unsafe_code")


def _plan(experiment: Experiment, name: str, pins: Pins) -> SourcePlan:
    task = experiment.tasks[name]
    selection = catalog.select(str(task.lm_eval))
    revisions = dict(task.revisions or {})
    for each in [] if task.splits or task.references else selection.tasks:
        if is_hub_id(repo := str(each.get("dataset_path", ""))):
            wanted = (task.revisions or {}).get(repo, each.get("revision"))
            try:
                revisions[repo] = pins.get("dataset", repo, wanted).commit
            except EvalmakeError as error:
                advice = "Local files in `splits` can stand in for it"
                raise EvalmakeError(f"{str(error).rstrip('.')}. {advice}") from None
    loading = Loading(
        named=str(task.lm_eval),
        own_files=signature(selection.own_files),
        revisions=revisions,
        splits={k: rows.model_dump(exclude_none=True) for k, rows in (task.splits or {}).items()},
        metadata=task.metadata or {},
        allow_code_execution=experiment.allow_code_execution,
    )
    # A task's code may download a metric, or NLTK's data, even where its rows are local.
    downloads = not task.splits or selection.any_has("has_code")
    return SourcePlan(
        settings={"loading": asdict(loading), "building": asdict(_building(experiment, task))},
        downloading=asdict(loading) if downloads else None,
        pinned={"revisions": revisions} if revisions else {},
    )


def _building(experiment: Experiment, task: Task) -> Building:
    fewshot = task.fewshot or Fewshot(n=0)
    forms = {
        (prompt_settings(model, task).mode != "completion", model.system)
        for model in experiment.models.values()
    }
    return Building(
        limit=task.limit,
        fewshot=task.fewshot.n if task.fewshot else None,
        fewshot_seed=fewshot.seed if "seed" in fewshot.model_fields_set else _FEWSHOT_SEED,
        fewshot_as_turns=fewshot.format == "turns" or "format" not in fewshot.model_fields_set,
        repeats=task.sampling.n if "n" in task.sampling.model_fields_set else None,
        system=task.system,
        forms=sorted(forms, key=repr),
    )


def _claim(name: str, file: Path | None) -> str | None:
    if file:
        return str(file) if catalog.is_task_file(file) else None
    try:
        return name if name in catalog.catalog() else None
    except ValueError:  # lm-eval is not installed.
        return None


SOURCE = SourceInfo(
    items="evalmake.tasks.lm_eval.items:prepare",
    requests="evalmake.tasks.lm_eval.requests:LmEvalRequests",
    messages="evalmake.tasks.lm_eval.requests:messages_of",
    libraries=("lm-eval", "datasets"),
    check_task=_check_task,
    needs_data=False,
    keys=_OWN_KEYS,
    scorer="lm_eval",
    claim=_claim,
    kind=_kind,
    runs_model_code=_runs_model_code,
    plan=_plan,
    download="evalmake.tasks.lm_eval.items:download",
)
