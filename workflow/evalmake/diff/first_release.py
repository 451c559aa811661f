"""Take a snapshot of a results folder that release 0.1.0 wrote. The folder is only read."""

import json
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from evalmake.config.lock import FIRST_RELEASE
from evalmake.config.yaml_file import read_yaml
from evalmake.errors import EvalmakeError
from evalmake.scorers.metric import Metric
from evalmake.stages.collect.spec import Collected
from evalmake.stages.receipts import from_json
from evalmake.stages.render.spec import Rendered
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.report.history.item_tables import add_cell, add_items
from evalmake.stages.report.history.snapshot import Archive, KeptCell, Snapshot
from evalmake.stages.report.protocol import Protocol, TaskProtocol, cell_protocol
from evalmake.system.digests import digest
from evalmake.system.layout import JUDGE, Layout

Json = dict[str, Any]


def is_first_release(results: Path) -> bool:
    """That release's receipts had their findings at the top level."""
    first = next(iter(_cells(results)), None)
    receipt = Layout(results).receipt("score", *first) if first else None
    return bool(receipt and receipt.exists() and "metrics" in _json(receipt))


def read_first_release(results: Path, archive: Archive) -> Snapshot:
    layout, cells, items = Layout(results), [], dict[str, str]()
    # A run in which a cell failed wrote no lock, and so less is known of its protocol.
    lock = read_yaml(layout.lock).values if layout.lock.exists() else None
    for model, task in _cells(results):
        samples, values = layout.samples(model, task), layout.table("score", model, task)
        if task not in items:
            fields = _field_columns(layout.receipt("prepare", task), samples)
            items[task] = add_items(archive, samples, values, fields)
        scored = _json(layout.receipt("score", model, task))
        metrics = [from_json(Metric, metric) for metric in scored["metrics"]]
        protocol, responses = _protocol(layout, model, task, lock)
        tables = add_cell(archive, samples, values, items[task])
        cells.append(KeptCell(protocol, metrics, responses, tables))
    summary = ReportFiles(results).summary.read_text(encoding="utf-8")
    return Snapshot(FIRST_RELEASE, summary, cells, [])


def _cells(results: Path) -> list[tuple[str, str]]:
    return sorted((path.parent.name, path.stem) for path in results.glob("samples/*/*.parquet"))


def _field_columns(prepared: Path, samples: Path) -> dict[str, str]:
    """Return the column of each of the row's fields. They are the last of the samples' columns."""
    fields, names = list(_json(prepared).get("types", ())), pq.read_schema(samples).names
    columns = dict(zip(fields, names[len(names) - len(fields) :], strict=False))
    if not all(columns.get(field, "").endswith(field) for field in fields):
        raise EvalmakeError(f"{samples} was not made from the rows in {prepared}. Run again")
    return columns


def _protocol(layout: Layout, model: str, task: str, lock: Json | None) -> tuple[Protocol, str]:
    """Return a cell's protocol, and the digest of its responses."""
    found = _json(layout.receipt("collect", model, task))
    rendered = None if "external" in found else from_json(Rendered, found)
    collected = Collected(found["n"], "", rendered, found.get("made_by", []))
    if not lock:
        hashes = _json(layout.receipt("prepare", task)).get("hashes", {})
        protocol = cell_protocol(model, task, TaskProtocol(shots=None), collected, hashes)
        return protocol, found.get("records_digest", "")
    own, locked = lock["tasks"][task], lock["lock"]
    shots = (own.get("fewshot") or {"n": 0})["n"]
    stated = TaskProtocol(shots, own["scorer"], own.get("version"), own.get("limit"))
    judges = [scorer["model"] for scorer in own["scorer"] if "rubric" in scorer]
    hashes = locked["tasks"][task] | {
        f"judge {name}": digest(locked["models"].get(name + JUDGE)) for name in judges
    }
    responses = locked["cells"][model][task]["records"]
    return cell_protocol(model, task, stated, collected, hashes), responses


def _json(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise EvalmakeError(f"{path} cannot be read ({error}). Copy the whole folder") from None
