"""Plan without writing shards, for `evalmake plan`."""

from pathlib import Path

from evalmake.jobs.spec import Spec
from evalmake.models.resolved import ResolvedModel
from evalmake.receipts import Receipt, read_receipt, require
from evalmake.stages.plan.missing import Cell
from evalmake.stages.plan.packing import Limits
from evalmake.stages.plan.planner import make_plan
from evalmake.system.imports import arrow_without_pandas


def run(spec: Spec, folder: Path | None = None) -> Receipt:
    arrow_without_pandas()
    layout, wanted = spec.layout, spec.wanted
    cells, errors = [], []
    for model, tasks in wanted["cells"].items():
        description = None
        for task in tasks:
            rendered = read_receipt(layout.receipt("requests", model, task))
            if "error" in rendered:
                errors.append({"model": model, "task": task, "error": rendered["error"]})
                continue
            if not description:
                description = ResolvedModel.from_json(
                    require(layout.receipt("fingerprint", model))["model"]
                )
            cells.append(
                Cell(model, task, description, layout.table("requests", model, task), rendered)
            )
    limits = Limits(**wanted["shards"], **spec.hints)
    plan = make_plan(cells, Path(wanted["store"]), limits, folder)
    identities = {cell.model: cell.description.identity for cell in cells}
    notices = [f"{damage}. What it held is generated again if needed" for damage in plan["damage"]]
    return plan | {
        "errors": errors,
        "identities": identities,
        "store": wanted["store"],
        "notices": notices,
    }
