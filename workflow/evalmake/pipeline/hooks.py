"""What happens before a run, and after it."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from evalmake.cluster.refusals import Refusal
from evalmake.errors import EvalmakeError
from evalmake.pipeline.drivers import Driver
from evalmake.pipeline.jobs import Jobs
from evalmake.pipeline.orders import Order
from evalmake.pipeline.outdated import remove_outdated_results, remove_report
from evalmake.pipeline.run import Run
from evalmake.stages.collect.spec import COLLECT
from evalmake.stages.export.spec import DATASET
from evalmake.stages.loadtests.spec import LOADTESTS
from evalmake.stages.lock.spec import LOCK, Locked
from evalmake.stages.plan.spec import PLAN
from evalmake.stages.receipts import Receipt, last_result
from evalmake.stages.report.cells import read_evidence
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.report.spec import FIGURES, REPORT
from evalmake.stages.score.spec import SCORE
from evalmake.stages.steps import Step
from evalmake.stages.track.spec import TRACK
from evalmake.stages.workspace import Capacity
from evalmake.system.layout import PLANS, claims_folder
from evalmake.system.terminal import escape_what_the_locale_lacks, printable, say


def before_run(jobs: Jobs, driver: Driver, is_preview: bool) -> None:
    """Take over from earlier runs' jobs, and remove what the config no longer gives."""
    for folder in jobs.folder.parent.glob("*"):
        if folder != jobs.folder:
            shutil.rmtree(folder, ignore_errors=True)
    for notice in jobs.run.notices():
        say(notice)
    if not is_preview:
        driver.record("running")
        remove_outdated_results(jobs.run)


def cannot_begin(run: Run, driver: Driver, error: OSError) -> NoReturn:
    """End a run that cannot write its own files, and leave nothing that looks like its results."""
    if not driver.rival():
        with suppress(OSError):
            remove_outdated_results(run)
        driver.record("failed", str(error))
    say(f"Error: {error}")
    sys.exit(1)


def after_success(run: Run, driver: Driver) -> None:
    driver.record("finished")
    if ReportFiles(run.layout.results).text.exists():
        _print_report(run)
        if (locked := last_result(Locked, run.layout.receipt(LOCK.name))) and locked.verdict:
            print(printable(locked.verdict), flush=True)
        for step in (step for step in run.steps.values() if step.stage.is_plan):
            if (plan := last_result(step.stage.result, step.receipt)) and plan.name:
                for table in PLANS.glob(f"{plan.name}/*.parquet"):
                    table.unlink()
                shutil.rmtree(claims_folder(plan.name), ignore_errors=True)


def after_failure(run: Run, driver: Driver) -> None:
    """Report the cells that did finish, and name the others."""
    if problem := "\n".join(dict.fromkeys(_errors_that_stop_all(run))):
        driver.record("failed", problem)
        say(f"\n{problem}\n")
        return
    driver.record("failed")
    try:
        unscored = _write_partial_results(run)
    except (EvalmakeError, OSError) as error:
        driver.record("failed", str(error))
        say(f"Error: {error}")
        return
    receipts = (Receipt.read(step.receipt) for step in run.steps.values())
    errors = (
        receipt.error for receipt in receipts if receipt and receipt.error and receipt.has_failed
    )
    driver.record("failed", "\n".join(unscored or dict.fromkeys(errors)))
    _track_partial_results(run)
    _print_report(run)


def _errors_that_stop_all(run: Run) -> Iterator[str]:
    for step in run.steps.values():
        receipt = None if step.receipt in run.current else Receipt.read(step.receipt)
        if receipt and receipt.error and (receipt.is_config_error or step.stage.is_plan):
            yield receipt.error


def _write_partial_results(run: Run) -> list[str]:
    """Do the steps that a failed job held up. Return what is missing, and why."""
    from evalmake.pipeline.worker import Worker
    from evalmake.stages.report.figures import write_figures
    from evalmake.stages.report.findings import analyse
    from evalmake.stages.report.history.keep import keep_run
    from evalmake.stages.report.outputs import write_report

    for stage in (COLLECT, SCORE, DATASET, LOADTESTS):
        steps = [step for step in run.graph.of_stage(stage) if step.receipt not in run.current]
        if stage in (COLLECT, SCORE):
            steps = [step for step in steps if _waited_only_for_helpers(run, step)]
        if steps:
            order = Order.of(run, steps, Capacity())
            Worker(order, run.layout.log(stage.name)).do(order.steps)
    spec, reasons = run.step(REPORT.name).spec, {}
    for step in run.graph.of_stage(SCORE):
        if not step.receipt.exists():
            reasons[step.names] = _why_not_done(run, step) or "the run ended before it was scored"
    remove_report(run)
    findings = analyse(run.layout, spec.outline, read_evidence(spec, run.results(), reasons))
    for cell in findings.missing:
        run.layout.samples(cell.model, cell.task).unlink(missing_ok=True)
    write_report(findings)
    for notice in keep_run(findings):
        say(notice)
    if spec.outline.figures:
        run.layout.receipt(FIGURES.name).unlink(missing_ok=True)
        write_figures(findings)
    return [f"{cell.model} on {cell.task}: {cell.reason}" for cell in findings.missing]


def _waited_only_for_helpers(run: Run, step: Step) -> bool:
    """Return whether a step was held up by a failed job that holds none of its cell's requests."""
    plan = last_result(PLAN.result, run.layout.receipt(PLAN.name))
    if not plan or step.receipt.exists() or not all(path.exists() for path in step.after):
        return False
    has_own = all(map(Path.exists, plan.own_markers(step.names)))
    return has_own and not all(map(Path.exists, plan.markers(step.names)))


def _track_partial_results(run: Run) -> None:
    """Send the trackers the cells that did finish."""
    for step in run.graph.of_stage(TRACK):
        from evalmake.stages.track.run import send_summary

        if problem := send_summary(step.spec, run.layout.results):
            say(problem)


def _why_not_done(run: Run, step: Step) -> str | None:
    """Return the error of an earlier step, or what is known of a shard that did not finish."""
    for earlier in (run.steps[path] for path in step.after):
        if earlier.stage.is_plan:
            plan = last_result(earlier.stage.result, earlier.receipt)
            for marker in plan.markers(step.names) if plan else ():
                if not marker.exists():
                    if refusal := Refusal.read(marker.parent.name, marker.stem):
                        return str(refusal)
                    log = marker.with_suffix(".log")
                    said = log.read_text("utf-8").strip() if log.exists() else "It did not start"
                    return f"its generate job did not finish, and what it stored is kept. {said}"
            continue
        receipt = Receipt.read(earlier.receipt)
        if reason := receipt.error if receipt else _why_not_done(run, earlier):
            return reason
    return None


def _print_report(run: Run) -> None:
    text = ReportFiles(run.layout.results).text.read_text(encoding="utf-8")
    escape_what_the_locale_lacks()
    print("\n" + printable(text), flush=True)
    if run.layout.results != Path("results"):
        say(f"The results are in {run.layout.results}/")
