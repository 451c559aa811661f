"""Write a shard for each load test that has not been measured as it now stands."""

import secrets
import shutil
import time
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from evalmake.cluster.earlier_jobs import live_shards
from evalmake.cluster.shards import Shard, ShardModel
from evalmake.config.loadtests import LoadTest
from evalmake.errors import EvalmakeError, Unavailable
from evalmake.loadtest.files import OUTCOME, settings_file
from evalmake.stages.loadtests.spec import LoadPlan, LoadPlanSpec, PlannedTest, Test
from evalmake.stages.plan import costs
from evalmake.stages.workspace import Workspace
from evalmake.system.atomic import write_json
from evalmake.system.digests import digest
from evalmake.system.job_output import announce
from evalmake.system.layout import LOAD_PLAN, LOAD_TESTS, PLANS, SERVED, shard_file, table_of
from evalmake.system.tables import read_columns

_COMPILING_S = 180
_USUAL_RUNS = {"peak": 10, "performance": 2, "accuracy": 1}
_ALONE = 100  # how many times slower a request is with no batch around it


def run(spec: LoadPlanSpec, work: Workspace) -> LoadPlan:
    _wait_for_earlier_jobs(work.capacity.on_cluster)
    for earlier in PLANS.glob(f"{LOAD_PLAN}-*"):
        shutil.rmtree(earlier, ignore_errors=True)
    plan = LoadPlan(f"{LOAD_PLAN}-{secrets.token_hex(4)}", {})
    for name, test in spec.tests.items():
        try:
            plan.tests[name] = _planned(spec, plan.name, test, work)
        except EvalmakeError as error:
            plan.tests[name] = PlannedTest(
                problem=str(error), is_unavailable=isinstance(error, Unavailable)
            )
    return plan


def _planned(spec: LoadPlanSpec, plan: str, test: Test, work: Workspace) -> PlannedTest:
    rendered, model = work.read(test.requests), work.read(test.model).model
    engine = model.engine
    with suppress(PackageNotFoundError):
        engine += version(model.engine)
    how = test.settings.model_dump(exclude={"model", "task", "metric", "threshold"})
    measured = digest(rendered.requests_digest, how, model.options, model.gpus, engine)[:12]
    if (LOAD_TESTS / measured / OUTCOME).exists():
        return PlannedTest(measured)
    if spec.cache_only:
        raise EvalmakeError("`cache_only` is set, so it was not measured")
    if work.read(test.model).lacks_weights():
        raise Unavailable("it is unavailable: the checkpoint was deleted before it was measured")
    path, requests = shard_file(plan, SERVED * model.served + measured), test.requests.table
    member = ShardModel(test.settings.model, model)
    _shard(member, requests, test.settings, spec.time_limit_min).write(path)
    shutil.copyfile(requests, table_of(path))
    write_json(settings_file(path), test.settings.model_dump())
    return PlannedTest(measured, path.stem)


def _shard(member: ShardModel, requests: Path, test: LoadTest, time_limit_min: int) -> Shard:
    table = read_columns(requests, ["length", "max_tokens", "top"])
    lengths, most, top = (column.to_numpy() for column in table.columns)
    each_s = float(costs.request_costs(member.model, lengths, costs.expected_output(most)).mean())
    each_s *= _ALONE if test.scenario == "single_stream" else 1
    each_s = max(each_s, 1 / (test.target_qps or float("inf")))
    run_s = max(each_s * (test.queries or len(table)), test.min_duration_s)
    return Shard(
        store="",
        group=LOAD_PLAN,
        members=[member],
        requests=len(table),
        tokens=int(lengths.sum()),
        longest=int((lengths + most).max()),
        scores_spans=False,
        start_s=_COMPILING_S,
        generate_s=run_s * _USUAL_RUNS[test.mode],
        time_limit_min=time_limit_min,
        top_logprobs=int(top.max()),
    )


def _wait_for_earlier_jobs(on_cluster: bool) -> None:
    def running() -> list[str]:
        return [job for (plan, _), job in live_shards(on_cluster).items() if LOAD_PLAN in plan]

    if jobs := running():
        announce(f"load_plan: waiting for an earlier run's {', '.join(jobs)}")
        while running():
            time.sleep(10)
