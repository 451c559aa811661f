"""What each cell asked for when it was last complete. It only serves to explain a plan."""

from pathlib import Path

import pyarrow as pa

from evalmake.receipts import Receipt, read_receipt
from evalmake.store.request_table import REQUESTS
from evalmake.system.atomic import write_json
from evalmake.system.layout import HISTORY, table_of
from evalmake.system.tables import read_batches, read_columns, write_batches

COLUMNS = ["id", "tokens_digest"]


def remember(model: str, task: str, requests: Path, rendered: Receipt) -> None:
    path = HISTORY / model / f"{task}.json"
    schema = pa.schema(REQUESTS.field(name) for name in COLUMNS)
    write_batches(table_of(path), schema, read_batches(requests, COLUMNS))
    write_json(path, rendered)


def recall(model: str, task: str) -> tuple[Receipt, pa.Table] | None:
    path = HISTORY / model / f"{task}.json"
    try:
        receipt, table = read_receipt(path), read_columns(table_of(path))
    except (OSError, pa.ArrowException):
        return None
    return (receipt, table) if receipt else None


def is_known(model: str) -> bool:
    return (HISTORY / model).is_dir()
