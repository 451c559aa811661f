"""Make one model's requests for every task, since loading a tokenizer is slow.

Each cell has a receipt of its own, which Snakemake is not told of. A cell whose model, items and
settings are unchanged keeps its files, so editing one task disturbs no other.
"""

import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from evalmake.data.files import read_rows
from evalmake.errors import EvalmakeError
from evalmake.jobs.spec import Spec
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.receipts import Receipt, is_current, read_receipt, require, watching, write_receipt
from evalmake.stages.lock.checks import check_requests
from evalmake.stages.render.cell import render_cell
from evalmake.stages.render.settings import CellSettings
from evalmake.system.digests import digest
from evalmake.system.imports import arrow_without_pandas, hide_modules, reveal_modules


def run(spec: Spec) -> Receipt:
    arrow_without_pandas()
    hide_modules("torch", "sklearn", "scipy")
    layout, (name,) = spec.layout, spec.names

    @cache
    def model() -> ResolvedModel:
        return ResolvedModel.from_json(require(layout.receipt("fingerprint", name))["model"])

    @cache
    def tokenizer() -> Any:
        if model().served:
            return None
        if model().trust_remote_code:
            reveal_modules()
        loaded = load_tokenizer(model())
        model().verify()
        return loaded

    made, errors = [], {}
    for task in spec.wanted["tasks"]:
        receipt = layout.receipt("requests", name, task)
        try:
            _render(spec, task, model, tokenizer)
            if locked := spec.wanted.get("locked", {}).get(task):
                check_requests(locked, read_receipt(receipt))
        except Exception as error:
            if not isinstance(error, EvalmakeError):
                traceback.print_exc()
            errors[task] = str(error) if isinstance(error, EvalmakeError) else repr(error)
            write_receipt(receipt, "", {"error": errors[task]})
        made += [receipt, layout.table("requests", name, task)]
    upstream = [
        ("fingerprint", name),
        *((spec.wanted.get("of", "prepare"), task) for task in errors),
    ]
    told = {read_receipt(layout.receipt(*job)).get("error") for job in upstream}
    notices = [
        f"{task} cannot be run: {error}" for task, error in errors.items() if error not in told
    ]
    return {"watch": watching(made), "notices": notices} | ({"retry": True} if errors else {})


def _render(
    spec: Spec, task: str, get_model: Callable[[], ResolvedModel], tokenizer: Callable[[], Any]
) -> None:
    layout, settings, model = spec.layout, spec.wanted["tasks"][task], get_model()
    stage = spec.wanted.get("of", "prepare")
    items = require(layout.receipt(stage, task))
    facts = (model.identity, model.prompting, model.context, model.eos_ids, model.model_defaults)
    shots = items["shots"]
    if "pfgen_examples" in settings:  # Every question is an example, whatever the `limit`.
        rows = read_rows(Path(items["files"]["data"]))
        shots = [(row.fields["question"], row.fields["answer"]) for row in rows]
    recipe = digest(spec.hints["code"], facts, items["digest"], shots, settings, str(settings))
    receipt, table = (
        find("requests", spec.names[0], task) for find in (layout.receipt, layout.table)
    )
    if is_current(read_receipt(receipt), recipe):
        return
    receipt.unlink(missing_ok=True)
    found = render_cell(
        model,
        tokenizer(),
        CellSettings.model_validate(settings),
        layout.table(stage, task),
        shots,
        table,
    )
    write_receipt(receipt, recipe, found | {"watch": watching([table])})
