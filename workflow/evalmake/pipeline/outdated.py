"""Remove the results that the config no longer gives, so that none is left looking current.

They cost no GPU time to make again. The folders are listed, since receipts may be gone.
"""

from contextlib import suppress
from pathlib import Path

from evalmake.pipeline.run import Run
from evalmake.scorers.registry import SCORERS
from evalmake.stages.export.spec import DATASET
from evalmake.stages.loadtests.spec import LOADTESTS
from evalmake.stages.lock.spec import LOCK
from evalmake.stages.receipts import Receipt
from evalmake.stages.report.files import ReportFiles, remove
from evalmake.stages.report.spec import FIGURES, REPORT
from evalmake.stages.score.spec import SCORE
from evalmake.tasks.registry import SOURCES


def remove_outdated_results(run: Run) -> None:
    layout, files = run.layout, ReportFiles(run.layout.results)
    if not run.is_current(REPORT):
        remove_report(run)
    if not run.is_current(LOADTESTS):
        remove(files.load_tests)
        remove(files.load_test_logs)
    if not (run.is_current(LOCK) or run.step(LOCK.name).spec.is_config):
        remove(layout.lock)
    kept = {f for s in run.graph.of_stage(SCORE) if s.receipt in run.current for f in s.outputs}
    for step in run.graph.of_stage(DATASET):
        if receipt := run.current.get(step.receipt):
            kept.update(map(Path, receipt.watched))
    submissions = [f"{name}/*/*/*" for name, source in SOURCES.usable() if source.submission]
    submissions += [f"{n}/*/*/{s.summary_file}" for n, s in SCORERS.usable() if s.summary_file]
    for pattern in (*layout.cell_outputs, *submissions):
        for file in set(layout.results.glob(pattern)) - kept:
            _remove_with_empty_folders(file, layout.results)
    for path, step in run.steps.items():
        # `evalmake status` and the report still show the last plan that was made.
        is_last_plan = step.stage.is_plan and (last := Receipt.read(path)) and not last.error
        if not (path in run.current or is_last_plan):
            path.unlink(missing_ok=True)


def remove_report(run: Run) -> None:
    for path in (*run.step(REPORT.name).outputs, *ReportFiles(run.layout.results).tables()):
        remove(path)
    if not run.is_current(FIGURES):
        remove(ReportFiles(run.layout.results).figures)


def _remove_with_empty_folders(file: Path, results: Path) -> None:
    remove(file)
    with suppress(OSError):
        for folder in file.relative_to(results).parents[:-2]:
            (results / folder).rmdir()
