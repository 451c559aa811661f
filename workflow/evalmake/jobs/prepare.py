"""Make one task's items."""

import json
from collections.abc import Callable
from pathlib import Path

from evalmake.config.tasks import ItemSettings
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, require, watching
from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from evalmake.stages.lock.checks import check_locked
from evalmake.stages.prepare.items import prepare
from evalmake.system.file_hashes import hash_files
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.tables import read_table_rows
from evalmake.system.templates import Template, TemplateMistake
from evalmake.system.user_code import function_file


def run(spec: Spec) -> Receipt:
    arrow_without_pandas()
    wanted, places = spec.wanted, spec.hints["places"]
    if "error" in wanted:
        raise EvalmakeError(wanted["error"])
    task = ItemSettings.model_validate(wanted["task"])
    files = {key: Path(source.file) for key, source in task.sources().items() if source.file}
    for key, download in wanted["downloads"].items():
        files[key] = Path(require(spec.layout.receipt("fetch_data", download))["file"])

    references = files.pop("references", None)

    def where(key: str) -> str:
        return f"{places.get(key, places[''])}: tasks.{spec.names[0]}.{key}"

    code = {"transform": function_file(task.transform)} if task.transform else {}
    hashes = hash_files([*files.values(), *code.values()])
    sources = {key: hashes[file] for key, file in (files | code).items()}
    check_locked({k: v for k, v in wanted["locked"].items() if k in sources}, sources)
    found = prepare(task, files, wanted["seed"], wanted["choices_as_text"], spec.table, where)
    _try_scorers(spec, where)
    paths = {key: str(file) for key, file in files.items()}
    found |= {"hashes": sources, "files": paths, "references": references and str(references)}
    return found | {"watch": watching([spec.table])}


def _try_scorers(spec: Spec, where: Callable[[str], str]) -> None:
    for key, (source, names) in spec.hints["templates"].items():
        fields = json.loads(next(read_table_rows(spec.table, ["fields"]))["fields"])
        try:
            Template(key, source).text(fields, **dict.fromkeys(names, "text"))
        except TemplateMistake as error:
            raise ConfigError(f"{where(key)}: {error.message}") from None
    if spec.hints["runs_code"]:
        Sandbox(timeout_s=10, memory_mb=1024)
