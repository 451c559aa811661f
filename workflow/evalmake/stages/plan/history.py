"""What each cell asked for when it was last complete, and how long its answers were.

It explains a plan, orders its requests and points to other limits. No result depends on it.
"""

import json
from pathlib import Path

import pyarrow as pa

from evalmake.stages.receipts import from_json, to_json
from evalmake.stages.render.spec import Rendered
from evalmake.store.limits import Limit
from evalmake.system.atomic import write_json
from evalmake.system.layout import HISTORY, history_file, table_of
from evalmake.system.tables import read_columns, write_batches

COLUMNS = ["id", "tokens_digest"]


def remember(model: str, task: str, requests: Path, responses: Path, rendered: Rendered) -> None:
    path = history_file(model, task)
    lengths = read_columns(responses, ["output_tokens"])["output_tokens"]
    table = read_columns(requests, COLUMNS).append_column("output_tokens", lengths)
    write_batches(table_of(path), table.schema, table.to_batches())
    write_json(path, to_json(rendered))


def recall(model: str, task: str) -> tuple[Rendered, pa.Table] | None:
    path = history_file(model, task)
    try:
        return from_json(Rendered, json.loads(path.read_bytes())), read_columns(table_of(path))
    except (OSError, ValueError, pa.ArrowException):
        return None


def is_known(model: str) -> bool:
    return (HISTORY / model).is_dir()


def last_limit(model: str, task: str) -> Limit | None:
    """Return the cell's last `max_tokens`. The first release noted it nowhere else."""
    try:
        last = json.loads(history_file(model, task).read_bytes())
        tokens = last["decoding"].get("max_tokens")
        return Limit(tokens) if tokens else Limit(last["context"], includes_prompt=True)
    except (OSError, ValueError, LookupError):
        return None


def answer_lengths(model: str, task: str) -> pa.Table | None:
    """Return `id` and `output_tokens` of the latest like cell: of this sweep, or else any."""
    sweep = model.partition("@")[0]

    def likeness(path: Path) -> tuple[bool, float]:
        return path.parent.name.partition("@")[0] == sweep, path.stat().st_mtime

    try:
        tables = (folder / f"{task}.parquet" for folder in HISTORY.iterdir())
        table = read_columns(max(filter(Path.exists, tables), key=likeness))
        return table.select(["id", "output_tokens"])
    except (OSError, ValueError, LookupError, pa.ArrowException):
        return None
