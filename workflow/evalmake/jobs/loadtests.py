"""Gather the load tests: their logs, their scores and `loadtests.csv`."""

import shutil
from typing import Any

from evalmake.errors import EvalmakeError, suggest
from evalmake.jobs.score import scorer_of
from evalmake.jobs.spec import Spec
from evalmake.loadtest.files import ANSWERS, OUTCOME
from evalmake.receipts import Receipt, read_receipt, require, watching
from evalmake.stages.report.files import ReportFiles, remove
from evalmake.stages.report.load_tests import write_load_tests
from evalmake.stages.report.measuring import measure_values
from evalmake.stages.score.cell import score_cell
from evalmake.stats.intervals import estimate
from evalmake.system.layout import LOAD_TESTS, shard_log


def run(spec: Spec) -> Receipt:
    found = gather(spec)
    if problems := [f"{r['name']}: {r['why_invalid']}" for r in found["rows"] if "tried" not in r]:
        raise EvalmakeError("; ".join(problems))
    return found


def gather(spec: Spec) -> Receipt:
    """A test that did not end gets a row too, which says why."""
    files, plan = ReportFiles(spec.layout.results), read_receipt(spec.layout.receipt("load_plan"))
    remove(files.load_test_logs)
    rows, used = [], []
    for name, test in spec.wanted["tests"].items():
        row = {"name": name} | {key: test[key] for key in ("model", "task", "scenario", "mode")}
        planned = plan.get("tests", {}).get(name, {"problem": "the run ended before it began"})
        try:
            row |= _measured(spec, name, planned, plan.get("name", ""))
            used.append(LOAD_TESTS / planned["id"] / OUTCOME)
        except EvalmakeError as error:
            row |= {"valid": False, "why_invalid": str(error)}
        rows.append(row)
    write_load_tests(files.load_tests, rows)
    return {"rows": rows, "watch": watching(used)}


def _measured(spec: Spec, name: str, planned: Receipt, plan: str) -> dict[str, Any]:
    if "problem" in planned:
        raise EvalmakeError(planned["problem"])
    source, logs = (
        LOAD_TESTS / planned["id"],
        ReportFiles(spec.layout.results).load_test_logs / name,
    )
    if source.exists():
        shutil.copytree(source, logs, ignore=shutil.ignore_patterns(OUTCOME, ANSWERS))
    if not (outcome := read_receipt(source / OUTCOME)):
        log = shard_log(plan, planned.get("shard", ""))
        said = log.read_text(encoding="utf-8").strip() if log.exists() else ""
        raise EvalmakeError(said or "its job did not finish")
    row, complaints = outcome["figures"], outcome["complaints"]
    if (test := spec.wanted["tests"][name])["mode"] == "accuracy":
        row |= _accuracy(spec, name, planned)
        if not row.pop("reached"):
            complaints.append(
                f"{row['metric']} is {row['value']:.4g}, short of {test['threshold']}"
            )
    verdict = {"valid": not complaints, "why_invalid": "; ".join(complaints)}
    return dict(row) | verdict | {"logs": str(logs / outcome["logs"]), "tried": outcome["tried"]}


def _accuracy(spec: Spec, name: str, planned: Receipt) -> dict[str, Any]:
    layout, test = spec.layout, spec.wanted["tests"][name]
    prepared = require(layout.receipt("prepare", test["task"]))
    rendered = require(layout.receipt("requests", test["model"], test["task"]))
    values = layout.table("loadtests", name)
    scored = score_cell(
        scorer_of(spec.wanted["scoring"][name], prepared, rendered),
        layout.table("prepare", test["task"]),
        prepared["types"],
        LOAD_TESTS / planned["id"] / ANSWERS,
        ReportFiles(layout.results).load_test_logs / name / "samples.parquet",
        values,
    )
    measures = measure_values(scored["metrics"], values)
    found = {metric: each for (subject, metric), each in measures.items() if subject is None}
    if (metric := test["metric"] or next(iter(found))) not in found:
        raise EvalmakeError(f"its task has no metric '{metric}'. {suggest(metric, found)}")
    score, threshold = estimate(found[metric].measure), test["threshold"]
    is_loss = found[metric].metric.higher_is_better is False
    return {
        "metric": metric,
        "value": score.value,
        "ci_low": score.low,
        "ci_high": score.high,
        "threshold": threshold,
        "reached": score.value <= threshold if is_loss else score.value >= threshold,
    }
