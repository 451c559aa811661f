"""Run one load test on its own engine. It neither reads the store nor writes it."""

import math
import shutil
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from evalmake.cluster.attempts import Attempt
from evalmake.cluster.shards import Shard
from evalmake.config.loadtests import LoadTest
from evalmake.engines.interface import Workload
from evalmake.engines.loading import open_engine
from evalmake.engines.runner import run_without_store
from evalmake.errors import EvalmakeError
from evalmake.loadtest.files import ANSWERS, OUTCOME, settings_file
from evalmake.loadtest.scenarios import Outcome, Tester
from evalmake.loadtest.system import System
from evalmake.store.request_table import RequestRows
from evalmake.store.requests import values_of
from evalmake.store.responses import RESPONSES, response_row
from evalmake.system.atomic import write_json
from evalmake.system.layout import LOAD_TESTS, SERVED, table_of
from evalmake.system.tables import read_table_rows, write_rows

_WARM_UP = 16  # requests


def run_test(shard_file: Path, shard: Shard, attempt: Attempt) -> None:
    test = LoadTest.model_validate_json(settings_file(shard_file).read_bytes())
    model = shard.members[0].model
    folder = LOAD_TESTS / shard_file.stem.removeprefix(SERVED)
    if not model.served:
        options = model.options | {"enable_prefix_caching": test.prefix_caching}
        model = replace(model, options=options)
    table = RequestRows(table_of(shard_file))
    request_at = partial(table.request, adapter=model.folders.adapter)
    shutil.rmtree(folder, ignore_errors=True)
    attempt.switch_clock("start_s")
    # An endless workload, so that the engine is set up as it would be for serving.
    workload = Workload(shard.longest, math.inf, top_logprobs=shard.top_logprobs)
    with open_engine(model, workload) as engine:
        for _ in run_without_store(engine, map(request_at, range(min(_WARM_UP, len(table))))):
            continue
        attempt.switch_clock("generate_s")
        attempt.state, attempt.device = "generating", engine.made_by["device"]
        tester = Tester(test, System(engine, request_at, len(table)), len(table), folder)
        outcome = tester.measure()
        attempt.switch_clock(None)
    attempt.output_tokens = sum(each.tally.tokens for each in tester.tried)
    if outcome.tally.failures:
        raise EvalmakeError("; ".join(outcome.complaints))
    if test.mode == "accuracy":
        _save_answers(outcome, table_of(shard_file), engine.made_by, folder / ANSWERS)
    made_by = {name: engine.made_by.get(name) for name in ("engine", "device")}
    found = outcome.figures | made_by | {"loadgen": version("mlcommons-loadgen")}
    tried = [each.figures | {"valid": not each.complaints} for each in tester.tried]
    saved = {"figures": found, "complaints": outcome.complaints, "logs": outcome.logs}
    write_json(folder / OUTCOME, saved | {"tried": tried})


def _save_answers(outcome: Outcome, requests: Path, made_by: dict[str, str], path: Path) -> None:
    asked = read_table_rows(requests, ["id", "sample", "prompt", "prompt_truncated", "length"])
    records = (
        values_of(a) | {"made_by": made_by} for _, a in sorted(outcome.tally.answers.items())
    )
    write_rows(path, RESPONSES, map(response_row, asked, records))
