"""Gather one cell's responses."""

import json
from collections.abc import Iterable
from pathlib import Path

from evalmake.errors import Unavailable
from evalmake.stages.collect.external import collect_external
from evalmake.stages.collect.spec import Collected, CollectSpec, FromFile, FromStore
from evalmake.stages.collect.stored import MissingResponses, collect_stored
from evalmake.stages.plan import history
from evalmake.stages.plan.spec import Plan
from evalmake.stages.workspace import Workspace, check_unchanged
from evalmake.store.folder import Store
from evalmake.system.imports import arrow_without_pandas


def run(spec: CollectSpec, work: Workspace) -> Collected:
    arrow_without_pandas()
    if isinstance(spec.source, FromFile):
        collected = _from_file(spec.source, work)
    else:
        assert spec.plan
        collected = _from_store(spec.source, work.read(spec.plan), spec, work)
    work.hand_on([work.table])
    work.note(collected.notices)
    return collected


def _from_file(source: FromFile, work: Workspace) -> Collected:
    items, shots = source.items.table, work.read(source.items).shots
    collected = collect_external(
        source.file, items, shots, source.arrangement, source.is_limited, work.table
    )
    check_unchanged([source.file], source.signature)
    return collected


def _from_store(source: FromStore, plan: Plan, spec: CollectSpec, work: Workspace) -> Collected:
    rendered, markers = work.read(source.requests), plan.markers(work.names)

    def lacks_weights() -> bool:
        return bool(spec.model and work.read(spec.model).lacks_weights())

    def cause(keys: Iterable[str]) -> str | None:
        if not markers and lacks_weights():
            return "its checkpoint was deleted"
        if spec.cache_only:
            why = ", ".join(plan.by_names[work.names].why)
            return f"`cache_only` is set, so nothing was generated: {why}"
        errors: dict[str, str] = {}
        for marker in filter(Path.exists, markers):
            errors |= json.loads(marker.read_bytes())["errors"]
        if rendered.identity in errors or not errors:
            return errors.get(rendered.identity)
        return next((errors[key] for key in keys if key in errors), "their requests failed")

    requests, store = source.requests.table, Store(Path(source.store))
    try:
        collected = collect_stored(requests, rendered, store, work, cause, patient=bool(markers))
    except MissingResponses as error:
        if not lacks_weights():
            raise
        # Whoever shares the store may still have the weights.
        work.watch([store.folder(rendered.identity), *store.segments(rendered.identity)])
        raise Unavailable(f"the checkpoint was deleted, and {error.counted}") from None
    model, task = work.names
    history.remember(model, task, requests, work.table, rendered)
    return collected
