"""Plan the run, and write its shards."""

import secrets
import shutil
import time

import numpy as np

from evalmake.cluster.earlier_jobs import live_shards
from evalmake.errors import some
from evalmake.jobs import preview
from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt
from evalmake.store.request_table import read_keys
from evalmake.system.digests import digest
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.job_output import announce
from evalmake.system.layout import LOAD_PLAN, PLANS, shard_file, table_of

_LONGEST_POLL_S = 30


def run(spec: Spec) -> Receipt:
    # A new name each time, so that no marker of an earlier plan can stand for this one's work.
    owner = digest(spec.results, spec.names)[:4]
    name = f"{owner}-{secrets.token_hex(4)}"
    busy = _wait_for_earlier_jobs(spec)
    for earlier in PLANS.glob(f"{owner}-*"):
        if earlier.name not in busy:
            shutil.rmtree(earlier, ignore_errors=True)
    cache_only = spec.wanted["cache_only"]
    plan = preview.run(spec, None if cache_only else PLANS / name)
    outlook = f"{plan['cached']:,} of {plan['requests']:,} requests are in the store"
    if cache_only:
        plan |= {
            "shards": 0,
            "shard_list": [],
            "cells": [c | {"shards": []} for c in plan["cells"]],
        }
    elif plan["missing"]:
        outlook += f"; generating {plan['missing']:,} in {plan['shards']} shard(s)"
    return plan | {"name": name, "cache_only": cache_only, "notices": [*plan["notices"], outlook]}


def _wait_for_earlier_jobs(spec: Spec) -> set[str]:
    """Wait for the jobs that are already generating what this run needs, and for no others.

    Return the plans of those others, whose files they still read.
    """
    on_cluster, pause_s = spec.hints["on_cluster"], 1.0

    def generating() -> dict[tuple[str, str], str]:
        return {k: job for k, job in live_shards(on_cluster).items() if LOAD_PLAN not in k[0]}

    live = generating()
    awaited = {shard for shard in live if _has_wanted_request(spec, *shard)}
    if awaited:
        jobs = some(sorted(live[shard] for shard in awaited), 4)
        announce(f"plan: waiting for an earlier run's {jobs}, so as not to do the same work twice")
    while awaited & live.keys():
        time.sleep(pause_s)
        live, pause_s = generating(), min(pause_s * 1.1, _LONGEST_POLL_S)
    if live:
        announce(f"plan: this run does not need an earlier run's {some(sorted(live.values()), 4)}")
    return {plan for plan, _ in live}


def _has_wanted_request(spec: Spec, plan: str, shard: str) -> bool:
    arrow_without_pandas()
    if not (requests := table_of(shard_file(plan, shard))).exists():
        return False
    keys, wanted = read_keys(requests), spec.wanted
    tables = (
        spec.layout.table("requests", m, t) for m, tasks in wanted["cells"].items() for t in tasks
    )
    return any(np.isin(read_keys(table), keys).any() for table in tables if table.exists())
