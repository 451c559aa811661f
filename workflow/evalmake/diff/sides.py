"""Find the run that a user means: a results folder, or a saved run by its number, name or time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from evalmake.diff.first_release import is_first_release, read_first_release
from evalmake.diff.moments import FORMS, end_of
from evalmake.errors import EvalmakeError, suggest
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.report.history.keep import archive_in, snapshot_in
from evalmake.stages.report.history.saved_runs import ARCHIVE, SavedRun, saved_runs
from evalmake.stages.report.history.snapshot import Archive, Snapshot

_FROM_THE_END = {"last": 1, "previous": 2}


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two runs of a comparison."""

    title: str
    snapshot: Snapshot
    archive: Archive  # that has its tables


def open_side(text: str, results: Path, scratch: Path) -> Side:
    """Open a folder, or else a saved run. `scratch` is a folder for files that need not last."""
    folder = Path(text)
    is_results = ReportFiles(folder).summary.exists() or (folder / "work").is_dir()
    if is_results or "/" in text or (folder.is_dir() and is_free_name(text)):
        return _open_folder(folder, Archive(scratch))
    run = find_run(text, results)
    name = f", '{run.name}'" if run.name else ""
    title = f"run {run.number}{name}, of {run.when}, in {run.results}/"
    return Side(title, ARCHIVE.snapshot(run.snapshot), ARCHIVE)


def find_run(text: str, results: Path) -> SavedRun:
    """Return a saved run. `last`, `previous` and times count only the runs in `results`.

    So a trial in a folder of its own is never taken for last week's results.
    """
    runs = saved_runs()
    if not runs:
        raise EvalmakeError(f"'{text}' is no results folder, and no run has been kept here yet")
    for run in runs:
        if text and text in (run.name, str(run.number), f"#{run.number}"):
            return run
    own = saved_runs(results)
    if text in _FROM_THE_END:
        if len(own) < _FROM_THE_END[text]:
            raise _lacks(results, f"'{text}' run", own)
        return own[-_FROM_THE_END[text]]
    if moment := end_of(text, datetime.now()):
        if not (by_then := [run for run in own if run.time <= moment.timestamp()]):
            raise _lacks(results, f"run from {moment:%Y-%m-%d %H:%M} or before", own)
        return by_then[-1]
    names = [*_FROM_THE_END, *(run.name for run in runs if run.name)]
    raise EvalmakeError(
        f"'{text}' is neither a results folder nor a run. {suggest(text, names)}; "
        f"a number that `evalmake history` lists; or a time, such as {FORMS}"
    )


def is_free_name(text: str) -> bool:
    """Return whether a text would not be read as some run already, or as a path."""
    is_number = text.removeprefix("#").isdecimal()
    taken = ["", *_FROM_THE_END, *(run.name for run in saved_runs())]
    return not (text in taken or is_number or "/" in text or end_of(text, datetime.now()))


def _lacks(results: Path, wanted: str, runs: Sequence[SavedRun]) -> EvalmakeError:
    first = f"Its first is run {runs[0].number}, of {runs[0].when}. " if runs else ""
    return EvalmakeError(f"{results}/ has no {wanted}. {first}`evalmake history` lists all runs")


def _open_folder(folder: Path, scratch: Archive) -> Side:
    summary = ReportFiles(folder).summary
    if not summary.exists():
        raise EvalmakeError(
            f"{folder} has no summary.csv, so it holds no finished run. "
            "`evalmake history` lists the runs that were kept"
        )
    if is_first_release(folder):
        return Side(f"{folder}/", read_first_release(folder, scratch), scratch)
    snapshot = snapshot_in(folder)
    if not snapshot or snapshot.summary != summary.read_text(encoding="utf-8"):
        raise EvalmakeError(
            f"{folder}/work lacks the item scores behind {summary}. Copy the whole results folder, "
            "or run its config again with `--forcerun report`"
        )
    return Side(f"{folder}/", snapshot, archive_in(folder))
