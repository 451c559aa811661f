"""Make one task's items."""

import json
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from evalmake.bundle import PACKAGE
from evalmake.config.lock import check_locked
from evalmake.errors import ConfigError
from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from evalmake.stages.prepare.spec import Prepared, PrepareSpec, local_files
from evalmake.stages.workspace import Workspace, check_unchanged
from evalmake.system.file_hashes import hash_files
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.plugins import editable_modules
from evalmake.system.tables import read_table_rows
from evalmake.system.templates import Template, TemplateMistake
from evalmake.system.user_code import code_hashes, code_that_ran, function_file
from evalmake.tasks.items import ItemSummary
from evalmake.tasks.registry import SOURCES


def run(spec: PrepareSpec, work: Workspace) -> Prepared:
    if spec.planned is None:  # A library of tasks may hand Arrow the tables of pandas.
        arrow_without_pandas()
    task, local = spec.task, local_files(spec.task)
    files = local | {key: work.read(download).path for key, download in spec.downloads.items()}
    references = work.read(spec.references).path if spec.references else None

    def where(key: str) -> str:
        return f"{spec.places.get(key, spec.places[''])}: tasks.{work.names[0]}.{key}"

    by_file = hash_files(list(files.values()))
    hashes = {key: by_file[file] for key, file in files.items()}
    _check_against_lock(spec, hashes)
    write_items = resolve_name(SOURCES[spec.source].items)
    made: ItemSummary
    if spec.planned is None:
        made = write_items(task, files, spec.seed, spec.choices_as_text, work.table, where)
    else:
        made = write_items(spec.planned, references, work.table)
    hashes |= made.hashes
    _check_against_lock(spec, hashes)
    work.watch(file for own in made.own_files.values() for file in own)
    work.watch(made.watched)
    if spec.plugin:
        work.watch(editable_modules())
    check_unchanged(list(local.values()), spec.local_files)
    if task.environment and not task.environment.is_python:
        hashes |= code_hashes({"environment": task.environment.name}, code_that_ran())
        _check_against_lock(spec, hashes)
    if task.transform:
        hashes |= code_hashes({"transform": task.transform}, code_that_ran())
        # A built-in's code changes with evalmake. The lock still checks the prompts and scores.
        if not function_file(task.transform).is_relative_to(PACKAGE):
            _check_against_lock(spec, hashes)
    _try_scorers(spec, work.table, where)
    work.hand_on([work.table])
    if spec.references:
        work.receipt.handed_on |= work.results.receipt_of(spec.references).handed_on
    work.note(made.doubts)
    from_source = made.own_files, made.for_scorer, made.protocol
    return Prepared(made.shots, made.types, made.doubts, files, hashes, references, *from_source)


def _check_against_lock(spec: PrepareSpec, hashes: dict[str, str]) -> None:
    both = [key for key in hashes if key in spec.locked]
    check_locked({key: spec.locked[key] for key in both}, {key: hashes[key] for key in both})


def _try_scorers(spec: PrepareSpec, items: Path, where: Callable[[str], str]) -> None:
    for key, (source, names) in spec.scorer_templates.items():
        fields = json.loads(next(read_table_rows(items, ["fields"]))["fields"])
        try:
            Template(key, source).text(fields, **dict.fromkeys(names, "text"))
        except TemplateMistake as error:
            raise ConfigError(f"{where(key)}: {error.message}") from None
    if spec.runs_code:
        Sandbox(timeout_s=10, memory_mb=1024)
