"""`evalmake status` shows a run's progress. It only reads, so it is safe beside the run."""

import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalmake.cli.settings import add_score_argument, run_of
from evalmake.cluster.driver_job import Submission
from evalmake.cluster.queue import QueuedJob, has_slurm, queued_jobs
from evalmake.errors import EvalmakeError, some
from evalmake.pipeline.drivers import Driver, last_driver
from evalmake.progress.shards import shards_status
from evalmake.stages.plan.spec import PLAN, Plan
from evalmake.stages.receipts import last_result
from evalmake.stages.report.spec import REPORT
from evalmake.system.layout import Layout
from evalmake.system.terminal import printable, text_table

_LOG_LINES = 12


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the status as JSON")
    parser.add_argument("--all", action="store_true", help="list every cell, however many")
    add_score_argument(parser)
    parser.add_argument("--configfile", nargs="+", help="not needed: the last run is shown")


def run(args: Namespace) -> int:
    jobs: dict[str, QueuedJob] = {}
    with suppress(EvalmakeError):
        jobs = queued_jobs() if has_slurm() else {}
    driver = last_driver()
    status = _driver_status(driver, jobs) | _shards_status(driver, jobs)
    status |= {"outdated": False, "cells": [], "cells_problem": ""}
    if driver:
        status |= _results_status(driver, status["state"] == "finished", args)
    print(json.dumps(status, indent=2) if args.json else printable(_text(status)))
    return 0


def _results_status(driver: Driver, is_finished: bool, args: Namespace) -> dict[str, Any]:
    """Return the cells, and whether a run of the same config would change a finished report."""
    try:
        config_run = run_of(driver)
    except (EvalmakeError, OSError) as error:
        return {"outdated": is_finished, "cells_problem": str(error)}
    status: dict[str, Any] = {"outdated": is_finished and not config_run.is_current(REPORT)}
    if args.json or args.all or not is_finished:
        from evalmake.progress.cells import Progress

        progress = Progress(config_run, args.score)
        status["cells"] = progress.as_json() if args.json else progress.as_text(args.all)
    return status


def _driver_status(driver: Driver | None, jobs: dict[str, QueuedJob]) -> dict[str, Any]:
    status = {"state": "not started", "driver": "", "problem": "", "log": None}
    if driver:
        killed = driver.state == "running" and driver.is_alive() is False
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(driver.started))
        status = {
            "state": "killed" if killed else driver.state,
            "driver": f"process {driver.pid} on {driver.host}, from {since}",
            "problem": driver.problem,
            "log": driver.log,
        }
    submitted = Submission.latest()
    if not submitted or (
        driver and driver.job_id != submitted.job_id and driver.started > submitted.time
    ):
        return status
    status |= {"driver": f"Slurm job {submitted.job_id}", "log": submitted.log}
    if not (driver and driver.job_id == submitted.job_id):
        status["problem"] = ""
    if (code := submitted.exit_code()) is not None:
        problem = status["problem"] or _tail(Path(submitted.log)) if code else ""
        return status | {"state": "failed" if code else "finished", "problem": problem}
    if job := jobs.get(submitted.job_id):
        return status | {"state": "running" if job.state == "RUNNING" else "queued"}
    return status | {"state": "killed", "problem": _tail(Path(submitted.log))}


def _shards_status(driver: Driver | None, jobs: dict[str, QueuedJob]) -> dict[str, Any]:
    if not driver:
        return {"requests": 0, "stored": 0, "shards": []}
    plan = last_result(Plan, Layout(Path(driver.results)).receipt(PLAN.name))
    return shards_status(plan, jobs)


def _text(status: dict[str, Any]) -> str:
    if status["state"] == "not started":
        return "No run has started in this folder."
    lines = [f"Run {status['state']}: {status['driver']}"]
    if status["outdated"]:
        lines = [
            "The results are incomplete or out of date for the config and its files as they are "
            f"now. Run again.\nThe last run that ended well was {status['driver']}"
        ]
    if status["requests"]:
        lines.append(f"{status['stored']:,} of {status['requests']:,} requests are stored.")
    if status["shards"]:
        counts = ("state", "stored", "requests", "attempts")
        rows = [
            [s["name"], some(s["models"], 1), s["job_id"] or "", *map(s.get, counts), s["detail"]]
            for s in status["shards"]
        ]
        lines += ["", text_table(("shard", "models", "job", *counts, ""), rows)]
    if status["cells"]:
        lines += ["", status["cells"]]
    if status["cells_problem"] and status["cells_problem"] not in status["problem"]:
        lines += ["", f"The cells cannot be listed: {status['cells_problem']}"]
    if status["problem"]:
        lines += ["", status["problem"]]
    if status["state"] != "finished" and status["log"]:
        lines += ["", f"The driver's log is {status['log']}"]
    return "\n".join(lines)


def _tail(log: Path) -> str:
    try:
        return "\n".join(log.read_text(errors="replace").strip().splitlines()[-_LOG_LINES:])
    except OSError:
        return "It left no log."
