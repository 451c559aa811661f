"""Gather one cell's responses."""

from collections.abc import Iterable
from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, read_receipt, require
from evalmake.stages.plan import history
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.layout import shard_marker


def run(spec: Spec) -> Receipt:
    arrow_without_pandas()
    return _external(spec) if "responses" in spec.wanted else _stored(spec)


def _stored(spec: Spec) -> Receipt:
    from evalmake.stages.collect.stored import collect_stored
    from evalmake.store.folder import Store

    layout, (model, task) = spec.layout, spec.names
    rendered = require(layout.receipt("requests", model, task))
    plan, identity = (
        require(layout.receipt("plan", *spec.wanted.get("round", []))),
        rendered["identity"],
    )
    planned = next(c for c in plan["cells"] if (c["model"], c["task"]) == (model, task))

    def cause(keys: Iterable[str]) -> str | None:
        if plan["cache_only"]:
            return "`cache_only` is set, so nothing was generated: " + ", ".join(planned["why"])
        markers = [read_receipt(shard_marker(plan["name"], shard)) for shard in planned["shards"]]
        errors = {k: v for marker in markers for k, v in marker.get("errors", {}).items()}
        if identity in errors or not errors:
            return errors.get(identity)
        return next((errors[key] for key in keys if key in errors), "their requests failed")

    requests, store = layout.table("requests", model, task), Store(Path(spec.wanted["store"]))
    found = collect_stored(
        requests, store, identity, spec.table, cause, patient=bool(planned["shards"])
    )
    history.remember(model, task, requests, rendered)
    return rendered | found


def _external(spec: Spec) -> Receipt:
    from evalmake.stages.collect.external import collect_external
    from evalmake.stages.render.arrangement import Arrangement

    wanted, task = spec.wanted, spec.names[1]
    if wanted["kind"] != "generate":
        raise EvalmakeError(f"the {wanted['kind']} scorer needs a model, not `responses`")
    return collect_external(
        Path(wanted["responses"]),
        spec.layout.table("prepare", task),
        require(spec.layout.receipt("prepare", task))["shots"],
        Arrangement("chat", False, wanted["separator"], wanted["delimiter"]),
        wanted["limited"],
        spec.table,
    )
