"""Where each shard of the last plan stands: its job, and how many of its requests are stored."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalmake.cluster.attempts import RUNNING, Attempt, read_attempts
from evalmake.cluster.queue import QueuedJob
from evalmake.cluster.refusals import Refusal
from evalmake.cluster.shards import Shard
from evalmake.cluster.waiting import explain_reason
from evalmake.stages.generate.progress import progress_line
from evalmake.stages.plan.spec import Plan
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.request_table import fixed_bytes
from evalmake.system.layout import shard_file, shard_marker, table_of
from evalmake.system.tables import read_columns

Name = tuple[str, str]  # of a plan, and of a shard in it


def shards_status(plan: Plan | None, jobs: Mapping[str, QueuedJob]) -> dict[str, Any]:
    attempts, queued = read_attempts(), {job.shard: job for job in jobs.values()}
    plan_name, planned = (plan.name, plan.shard_list) if plan else ("", [])
    listed = {(plan_name, each.name): (each.models, each.requests) for each in planned}
    for attempt in attempts:  # A driver may be waiting for an earlier one's jobs.
        if attempt.outcome in RUNNING:
            listed.setdefault((attempt.plan, attempt.shard), (attempt.models, attempt.planned))
    shards, stored = [], plan.cached if plan else 0
    index_of = lru_cache(1)(_index)  # A model's shards come together.
    for name, (models, requests) in listed.items():
        own = [attempt for attempt in attempts if (attempt.plan, attempt.shard) == name]
        last, job = own[-1] if own else None, queued.get(name)
        if (done := _count_stored(name, index_of)) is None:
            done = requests if shard_marker(*name).exists() else last.requests if last else 0
        stored += done if name[0] == plan_name else 0
        state, detail = _state(name, last, job)
        shards.append(
            {"name": name[1], "models": models, "state": state, "stored": done}
            | {"requests": requests, "attempts": len(own), "detail": detail}
            | {"job_id": job.id if job else last and last.job_id}
        )
    return {"requests": plan.requests if plan else 0, "stored": stored, "shards": shards}


def _state(name: Name, last: Attempt | None, job: QueuedJob | None) -> tuple[str, str]:
    state = last.outcome if last else "waiting"
    if job and job.state == "PENDING":
        return "queued", explain_reason(job.reason)
    if last and state in RUNNING:
        return state, progress_line(last)
    if last and last.errors:
        return state, next(iter(last.errors.values()))
    if shard_marker(*name).exists():
        return "finished", "" if state == "finished" else "other jobs took its work"
    if not job and (refusal := Refusal.read(*name)):
        return "refused" if refusal.is_final else "waiting", str(refusal)
    return state, f"The log is {last.log}" if last and state in ("failed", "killed") else ""


def _count_stored(name: Name, index_of: Callable[[str, str], Index]) -> int | None:
    """Count a shard's stored requests, whichever job made them.

    Return None for a load test, and after a run that ended well has deleted its tables.
    """
    try:
        shard = Shard.read(shard_file(*name))
        if not shard.store:
            return None
        table = read_columns(table_of(shard_file(*name)), ["key", "member"])
    except OSError:
        return None
    keys, members = fixed_bytes(table["key"]), table["member"].to_numpy()
    return sum(
        int((index_of(shard.store, member.model.identity).find(keys[members == number]) >= 0).sum())
        for number, member in enumerate(shard.members)
    )


def _index(store: str, identity: str) -> Index:
    return Index(Store(Path(store)), identity)
