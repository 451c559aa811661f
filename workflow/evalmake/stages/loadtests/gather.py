"""Gather the load tests: their logs, their scores and `loadtests.csv`."""

import json
import shutil
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError, Unavailable, suggest
from evalmake.loadtest.files import ANSWERS, OUTCOME
from evalmake.stages.loadtests.spec import Gathered, LoadPlan, LoadTestsSpec, PlannedTest, Test
from evalmake.stages.report.files import ReportFiles, remove
from evalmake.stages.report.load_tests import write_load_tests
from evalmake.stages.report.measuring import measure_values
from evalmake.stages.score.cell import score_cell
from evalmake.stages.score.run import scorer_of
from evalmake.stages.score.spec import Scoring
from evalmake.stages.workspace import Workspace
from evalmake.stats.intervals import estimate
from evalmake.system.layout import LOAD_TESTS, shard_log


def run(spec: LoadTestsSpec, work: Workspace) -> Gathered:
    """A test that did not end fails the step, but gets a row too, which says why."""
    files, rows, problems = ReportFiles(work.layout.results), [], []
    remove(files.load_test_logs)
    for name, test in spec.tests.items():
        keys = ("model", "task", "scenario", "mode")
        row = {"name": name} | {key: getattr(test.settings, key) for key in keys}
        try:
            row |= _measured(name, test, work.read(spec.plan), work)
        except EvalmakeError as error:
            row |= {"valid": False, "why_invalid": str(error)}
            if not isinstance(error, Unavailable):
                problems.append(f"{name}: {error}")
        rows.append(row)
    write_load_tests(files.load_tests, rows)
    work.receipt.error = "; ".join(problems) or None
    return Gathered(rows)


def _measured(name: str, test: Test, plan: LoadPlan, work: Workspace) -> dict[str, Any]:
    planned = plan.tests[name]
    if planned.problem:
        raise (Unavailable if planned.is_unavailable else EvalmakeError)(planned.problem)
    source, logs = LOAD_TESTS / planned.id, ReportFiles(work.layout.results).load_test_logs / name
    if source.exists():
        shutil.copytree(source, logs, ignore=shutil.ignore_patterns(OUTCOME, ANSWERS))
    if not (source / OUTCOME).exists():
        log = shard_log(plan.name, planned.shard or "")
        said = log.read_text(encoding="utf-8").strip() if log.exists() else ""
        raise EvalmakeError(said or "its job did not finish")
    work.watch([source / OUTCOME])
    outcome = json.loads((source / OUTCOME).read_bytes())
    row, complaints = outcome["figures"], outcome["complaints"]
    if test.scoring:
        row |= _accuracy(test, test.scoring, planned, logs, work)
        if not row.pop("reached"):
            complaints.append(f"{row['metric']} is {row['value']:.4g}, short of {row['threshold']}")
    verdict = {"valid": not complaints, "why_invalid": "; ".join(complaints)}
    return dict(row) | verdict | {"logs": str(logs / outcome["logs"]), "tried": outcome["tried"]}


def _accuracy(
    test: Test, scoring: Scoring, planned: PlannedTest, logs: Path, work: Workspace
) -> dict[str, Any]:
    prepared, rendered = work.read(test.items), work.read(test.requests)
    scorer = scorer_of(
        scoring, rendered.n, rendered.decoding, prepared.references, None, prepared.for_scorer
    )
    answers, samples = LOAD_TESTS / planned.id / ANSWERS, logs / "samples.parquet"
    scores = score_cell(scorer, test.items.table, prepared.types, answers, samples, work.table)
    measures = measure_values(scores.metrics, work.table, scores.figures)
    found = {metric: each for (subject, metric), each in measures.items() if subject is None}
    if (metric := test.settings.metric or next(iter(found))) not in found:
        raise EvalmakeError(f"its task has no metric '{metric}'. {suggest(metric, found)}")
    score, threshold = estimate(found[metric].measure), test.settings.threshold or 0.0
    is_loss = found[metric].metric.higher_is_better is False
    return {
        "metric": metric,
        "value": score.value,
        "ci_low": score.low,
        "ci_high": score.high,
        "threshold": threshold,
        "reached": score.value <= threshold if is_loss else score.value >= threshold,
    }
