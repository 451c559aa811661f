"""Say why a cell's requests are missing, by comparing them with its last complete run."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow.compute as pc

from evalmake.stages.plan import history
from evalmake.stages.plan.missing import Cell
from evalmake.stages.render.spec import Rendered
from evalmake.store.requests import DEFAULTS
from evalmake.system.tables import read_columns

_HASHED = {
    "weights": "weights changed",
    "adapter": "adapter changed",
    "config": "model config changed",
    "tokenizer": "tokenizer changed",
    "code": "model code changed",
}


def reasons(cell: Cell) -> list[str]:
    if cell.unavailable:
        return [f"{cell.unavailable:,} are unavailable: the checkpoint was deleted"]
    if not len(cell.missing):
        return []
    partly = len(cell.missing) < cell.rendered.requests
    if not (recalled := history.recall(cell.model, cell.task)):
        new = "new task" if history.is_known(cell.model) else "new model"
        return ["not finished by an earlier run" if partly else new]
    before, asked = recalled
    found = list(_setting_changes(before, cell.rendered))
    missing = read_columns(cell.table, [*history.COLUMNS, "sample"]).take(cell.missing)
    known = pc.is_in(missing["id"], asked["id"])
    same = pc.is_in(missing["tokens_digest"], asked["tokens_digest"])
    lost = pc.and_(pc.and_(known, same), pc.less(missing["sample"], before.n))
    if not found and pc.any(lost).as_py():
        gone = "no longer in the store: deleted, damaged or forgotten"
        found.append(f"later turns or rows changed, or {gone}" if before.converses else gone)
    if cell.rendered.n > before.n:
        found.append(f"n raised from {before.n} to {cell.rendered.n}")
    for form, rows in (
        ("prompt changed in {:,} item{}", pc.and_not(known, same)),
        ("{:,} new item{}", pc.invert(known)),
    ):
        if count := pc.count_distinct(missing["id"].filter(rows)).as_py():
            found.append(form.format(count, "" if count == 1 else "s"))
    return found


def turn_notes(cell: Cell) -> Iterator[str]:
    """Yield how many turns a cell's missing conversations are known to have."""
    if cell.rendered.converses and len(cell.missing):
        turns = pc.sum(read_columns(cell.table, ["turns"])["turns"].take(cell.missing)).as_py()
        more = ", and more may follow" if "environment" in cell.rendered.decoding else ""
        yield f"conversations of {turns:,} known turns{more}. Stored turns are replayed"


def reuse_notes(cell: Cell) -> Iterator[str]:
    """Yield what a cell takes from other limits and from saved parts, and what it cannot take."""
    salvaged = cell.salvaged
    if salvaged.whole:
        yield f"{len(salvaged.whole):,} kept or cut from answers under another max_tokens"
    if salvaged.begun:
        stored = f"{sum(salvaged.begun.values()):,} stored tokens"
        proviso = ", if the engine can do so exactly" if cell.resolved.deterministic else ""
        yield f"{len(salvaged.begun):,} go on from {stored}{proviso}"
    for why, count in salvaged.passed_over.items():
        yield f"{count:,} stored under another max_tokens start again, since {why}"


def _setting_changes(before: Rendered, now: Rendered) -> Iterator[str]:
    for name, old, new in _differences(before.parts, now.parts, {}):
        base = "base " if name == "weights" and "adapter" in now.parts else ""
        yield base + _HASHED[name] if name in _HASHED else _changed(name, old, new)
    for name, old, new in _differences(before.decoding, now.decoding, DEFAULTS):
        yield _changed(name, old, new)
    is_sampled = "temperature" in now.decoding  # Greedy decoding uses no seed.
    for name in ("salt", "kind", "seed") if is_sampled else ("salt", "kind"):
        if (old := getattr(before, name)) != (new := getattr(now, name)):
            yield _changed(name, old, new)
    if "max_tokens" not in now.decoding and before.context != now.context:
        yield _changed("context length", before.context, now.context)


def _differences(
    old: dict[str, Any], new: dict[str, Any], defaults: dict[str, Any]
) -> Iterator[tuple[str, Any, Any]]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield name, old.get(name, defaults.get(name)), new.get(name, defaults.get(name))


def _changed(name: str, old: Any, new: Any) -> str:
    shown = [
        v if v and isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in (old, new)
    ]
    return f"{name} changed from {shown[0]:.60} to {shown[1]:.60}"
