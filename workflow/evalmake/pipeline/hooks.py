"""What happens around a run, so that nothing of an earlier one is left looking current."""

import shutil
import threading
from contextlib import suppress
from pathlib import Path

from evalmake.jobs.spec import Spec
from evalmake.pipeline.drivers import Driver
from evalmake.pipeline.report_job import retire_report, write_partial_report
from evalmake.pipeline.run import Run
from evalmake.receipts import read_receipt, write_receipt
from evalmake.stages.report.files import ReportFiles, remove
from evalmake.system.layout import PLANS
from evalmake.system.terminal import escape_what_the_locale_lacks, printable, say

_OF_ONE_PART = ("collect", "score", "dataset", "loadtests")  # stages whose failure stops no other


def before_run(run: Run, log: str) -> None:
    """Remove the samples and reports that the config no longer gives. They cost no GPU time."""
    layout = run.layout
    _record(run, log, "running")
    shutil.rmtree(layout.failures, ignore_errors=True)
    for receipt in layout.receipt("score").with_suffix("").glob("*/*.json"):
        names = receipt.parent.name, receipt.stem
        job = run.jobs.get(("score", *names))
        if not (job and job.current):
            layout.samples(*names).unlink(missing_ok=True)
            receipt.unlink()
            with suppress(OSError):
                layout.samples(*names).parent.rmdir()
    _retire_exports(run)
    if not run.jobs["report",].current:
        retire_report(run.jobs["report",])
    for job in run.jobs.values():
        if not job.current and job.stage != "preview":
            job.drop_other_specs()


def _retire_exports(run: Run) -> None:
    layout, files = run.layout, ReportFiles(run.layout.results)
    for receipt in layout.receipt("dataset").with_suffix("").glob("*/*.json"):
        job = run.jobs.get(("dataset", receipt.parent.name, receipt.stem))
        if not (job and job.current):
            for path in (*read_receipt(receipt).get("files", []), receipt):
                remove(Path(path))
    if not all(job.current for job in run.of_stage("loadtests")) or not run.experiment.loadtests:
        for path in (files.load_tests, files.load_test_logs, layout.receipt("loadtests")):
            remove(path)
    if not (run.jobs["lock",].current or run.jobs["lock",].wanted["is_config"]):
        remove(layout.lock)


def after_success(run: Run, log: str) -> None:
    _record(run, log, "finished")
    _cancel_timers()
    if ReportFiles(run.layout.results).text.exists():
        _print_report(run)
        if verdict := read_receipt(run.layout.receipt("lock")).get("verdict"):
            print(printable(verdict), flush=True)
        for table in (
            path for plan in run.plan_names() for path in PLANS.glob(f"{plan}/*.parquet")
        ):
            table.unlink()


def after_failure(run: Run, log: str) -> None:
    """Report the cells that did finish, and name the others."""
    _cancel_timers()
    layout = run.layout
    stoppers = [path for path in sorted(layout.failures.rglob("*.txt")) if _stops_all(run, path)]
    reasons = {(j.names[0], j.names[1]): _reason(run, *j.names) for j in run.of_stage("score")}
    if stoppers:
        problem = "\n".join(path.read_text(encoding="utf-8") for path in stoppers)
        _record(run, log, "failed", problem)
        say(f"\n{problem}\n")
        return
    unscored = (cell for cell in reasons if not layout.samples(*cell).exists())
    _record(run, log, "failed", "\n".join(f"{m} on {t}: {reasons[m, t]}" for m, t in unscored))
    for job in run.of_stage("loadtests"):
        from evalmake.jobs.loadtests import gather

        write_receipt(job.receipt, "", gather(Spec.read(job.spec)))
    write_partial_report(run.jobs["report",], reasons)
    _print_report(run)


def _cancel_timers() -> None:
    """Snakemake's scheduler sets a timer after each job, and Python would wait for the last."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "JobScheduler." in repr(thread.function):
            thread.cancel()


def _record(run: Run, log: str, state: str, problem: str = "") -> None:
    Driver.this_process(run.layout.results).record(state, log, problem)


def _print_report(run: Run) -> None:
    text = ReportFiles(run.layout.results).text.read_text(encoding="utf-8")
    escape_what_the_locale_lacks()
    print("\n" + printable(text), flush=True)


def _stops_all(run: Run, failure: Path) -> bool:
    return (
        failure.relative_to(run.layout.failures).parts[0].removesuffix(".txt") not in _OF_ONE_PART
    )


def _reason(run: Run, model: str, task: str) -> str:
    cells = [(model, task), *run.verdict_cells(model, task)]
    for stage, names in (*(("collect", cell) for cell in cells), ("score", cells[0])):
        if (failure := run.layout.failure(stage, *names)).exists():
            return "its judge: " * (names != cells[0]) + failure.read_text(encoding="utf-8")
    for marker in (marker for cell in cells for marker in run.markers(*cell)):
        if not marker.exists():
            log = marker.with_suffix(".log")
            said = log.read_text(encoding="utf-8").strip() if log.exists() else "It did not start"
            return f"its generate job did not finish, and what it stored is kept. {said}"
    return "the run ended before it was scored"
