"""Plan a run and write its shards, or only say what the plan would be."""

import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from evalmake.cluster.claims import Team
from evalmake.cluster.earlier_jobs import cancel_spare_jobs, live_shards
from evalmake.cluster.spare_jobs import SpareJobs
from evalmake.errors import EvalmakeError, Unavailable, some
from evalmake.stages.plan.ablations import ablation_sizes
from evalmake.stages.plan.missing import Cell
from evalmake.stages.plan.packing import Limits
from evalmake.stages.plan.planner import make_plan
from evalmake.stages.plan.spec import FailedCell, Plan, PlanSpec
from evalmake.stages.workspace import Workspace
from evalmake.store.request_table import read_keys
from evalmake.system.digests import digest
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.job_output import announce
from evalmake.system.layout import LOAD_PLAN, PLANS, shard_file, table_of

_LONGEST_POLL_S = 30


def run(spec: PlanSpec, work: Workspace) -> Plan:
    arrow_without_pandas()
    # A new name each time, so that no marker of an earlier plan can stand for this one's work.
    owner = digest(str(work.layout.results), work.stage)[:4]
    name = f"{owner}-{secrets.token_hex(4)}"
    busy = _wait_for_earlier_jobs([cell.table for cell in spec.cells], work.capacity.on_cluster)
    for earlier in PLANS.glob(f"{owner}-*"):
        if earlier.name not in busy:
            shutil.rmtree(earlier, ignore_errors=True)
    plan = _plan(spec, work, None if spec.cache_only else PLANS / name, is_preview=False)
    outlook = f"{plan.cached:,} of {plan.requests:,} requests are in the store"
    if spec.cache_only:
        cells = [replace(cell, shards=[]) for cell in plan.cells]
        plan = replace(plan, shards=0, shard_list=[], cells=cells)
    elif plan.missing:
        outlook += f"; generating {plan.missing:,} in {plan.shards} shard(s)"
        if plan.continued:
            outlook += f", of which {plan.continued:,} have their first tokens stored"
    work.note([*plan.notices, outlook])
    return replace(plan, name=name)


def preview(spec: PlanSpec, work: Workspace) -> Plan:
    arrow_without_pandas()
    plan = _plan(spec, work, None, is_preview=True)
    for task in spec.tasks:
        with suppress(EvalmakeError):  # Its cells are among the plan's errors.
            plan.notices.extend(f"{task.names[0]}: {doubt}" for doubt in work.read(task).doubts)
    return plan


def _plan(spec: PlanSpec, work: Workspace, folder: Path | None, is_preview: bool) -> Plan:
    cells, errors = [], []
    has_lost_weights = cache(lambda model: work.read(spec.models[model]).lacks_weights())
    for requests in spec.cells:
        model, task = requests.names
        try:
            rendered, found = work.read(requests), work.read(spec.models[model])
            lacks_weights = has_lost_weights(model)
            cells.append(Cell(model, task, found.model, requests.table, rendered, lacks_weights))
        except Unavailable:
            continue
        except EvalmakeError as error:
            errors.append(FailedCell(model, task, str(error)))
    shards, capacity = spec.shards, work.capacity
    limits = Limits(
        shards.max, shards.count, shards.time_limit_min, capacity.side_by_side, capacity.on_cluster
    )
    if not capacity.on_cluster:
        limits = replace(limits, keep_engine_min=spec.keep_engine_min)
    plan = make_plan(cells, Path(spec.store), limits, folder, is_preview)
    return replace(
        plan, errors=errors, notices=[*plan.notices, *ablation_sizes(spec.varied, cells)]
    )


def _wait_for_earlier_jobs(tables: Sequence[Path], on_cluster: bool) -> set[str]:
    """Wait for the jobs that are already generating requests in these tables, and for no others.

    Return the plans of those others, whose files they still read.
    """

    def generating() -> dict[tuple[str, str], str]:
        return {k: job for k, job in live_shards(on_cluster).items() if LOAD_PLAN not in k[0]}

    live, pause_s = generating(), 1.0
    is_wanted, spare = cache(partial(_shares_a_request, tables)), SpareJobs()
    awaited = {
        (plan, shard)
        for plan, shard in live
        if any(is_wanted(plan, each) for each in Team(plan, shard).shards)
    }
    if awaited:
        jobs = some(sorted(live[shard] for shard in awaited), 4)
        announce(f"plan: waiting for an earlier run's {jobs}, so as not to do the same work twice")
    while awaited & live.keys():
        cancel_spare_jobs(spare)
        time.sleep(pause_s)
        live, pause_s = generating(), min(pause_s * 1.1, _LONGEST_POLL_S)
    if live:
        announce(f"plan: this run does not need an earlier run's {some(sorted(live.values()), 4)}")
    return {plan for plan, _ in live}


def _shares_a_request(tables: Sequence[Path], plan: str, shard: str) -> bool:
    if not (requests := table_of(shard_file(plan, shard))).exists():
        return False
    keys = read_keys(requests)
    return any(np.isin(read_keys(table), keys).any() for table in tables if table.exists())
