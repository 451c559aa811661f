"""Take a snapshot of a run's results. It stays in their folder, and a copy joins the history."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evalmake import __version__
from evalmake.errors import EvalmakeError
from evalmake.stages.receipts import from_json, to_json
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.history.item_tables import add_cell, add_items
from evalmake.stages.report.history.saved_runs import ARCHIVE, add_run
from evalmake.stages.report.history.snapshot import Archive, CellTables, KeptCell, Snapshot
from evalmake.stages.report.task_metrics import task_metrics
from evalmake.system.atomic import write_json
from evalmake.system.digests import digest
from evalmake.system.file_hashes import mark

_INDEX = "index"


@dataclass(frozen=True, slots=True)
class _Index:
    """What a results folder's archive holds."""

    snapshot: str = ""
    # By the sizes and times of a cell's files, so that a cell is read only if it was scored again.
    tables: dict[str, CellTables] = field(default_factory=dict)


def keep_run(findings: Findings) -> list[str]:
    """Keep the run whose report was just written. Return a notice if that could not be done."""
    results = findings.layout.results
    try:
        name, snapshot = _take_snapshot(findings)
        if snapshot.cells:
            ARCHIVE.copy_from(archive_in(results), {name, *snapshot.table_names})
            add_run(results, name)
    except (OSError, EvalmakeError) as error:
        return [f"This run is not in `evalmake history`: {error}"]
    return []


def archive_in(results: Path) -> Archive:
    return Archive(results / "work" / "snapshot")


def snapshot_in(results: Path) -> Snapshot | None:
    """Return the last snapshot that was taken of a results folder, if there is one."""
    name = _read_index(archive_in(results)).snapshot
    return archive_in(results).snapshot(name) if name else None


def _take_snapshot(findings: Findings) -> tuple[str, Snapshot]:
    results = findings.layout.results
    archive = archive_in(results)
    earlier, tables, cells = _read_index(archive).tables, {}, []
    by_task: dict[str, list[Scored]] = {}
    for cell in findings.scored:
        by_task.setdefault(cell.task, []).append(cell)
    for own in by_task.values():
        metrics, items = task_metrics(own), None
        for cell in own:
            files = digest(cell.model, cell.task, mark(cell.samples), mark(cell.values))
            kept = earlier.get(files)
            if not (kept and all(map(archive.has, (kept.items, kept.prompts, kept.values)))):
                items = items or add_items(archive, cell.samples, cell.values, cell.scored.fields)
                kept = add_cell(archive, cell.samples, cell.values, items, cell.scored.figures)
            tables[files], items = kept, kept.items
            cells.append(KeptCell(cell.protocol, metrics, cell.collected.records_digest, kept))
    summary = ReportFiles(results).summary.read_text(encoding="utf-8")
    missing = [(cell.model, cell.task) for cell in findings.missing]
    snapshot = Snapshot(__version__, summary, cells, missing)
    name = archive.add_snapshot(snapshot)
    write_json(archive.folder / _INDEX, to_json(_Index(name, tables)))
    needed = {_INDEX, name, *snapshot.table_names}
    for path in [path for path in archive.folder.iterdir() if path.name not in needed]:
        path.unlink()
    return name, snapshot


def _read_index(archive: Archive) -> _Index:
    with suppress(OSError, ValueError):
        return from_json(_Index, json.loads((archive.folder / _INDEX).read_bytes()))
    return _Index()
