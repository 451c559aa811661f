"""What each cell asked for when it was last complete. It only serves to explain a plan."""

import json
from pathlib import Path

import pyarrow as pa

from evalmake.stages.receipts import from_json, to_json
from evalmake.stages.render.spec import Rendered
from evalmake.store.request_table import REQUESTS
from evalmake.system.atomic import write_json
from evalmake.system.layout import HISTORY, table_of
from evalmake.system.tables import read_batches, read_columns, write_batches

COLUMNS = ["id", "tokens_digest"]


def remember(model: str, task: str, requests: Path, rendered: Rendered) -> None:
    path = HISTORY / model / f"{task}.json"
    schema = pa.schema(REQUESTS.field(name) for name in COLUMNS)
    write_batches(table_of(path), schema, read_batches(requests, COLUMNS))
    write_json(path, to_json(rendered))


def recall(model: str, task: str) -> tuple[Rendered, pa.Table] | None:
    path = HISTORY / model / f"{task}.json"
    try:
        return from_json(Rendered, json.loads(path.read_bytes())), read_columns(table_of(path))
    except (OSError, ValueError, pa.ArrowException):
        return None


def is_known(model: str) -> bool:
    return (HISTORY / model).is_dir()
