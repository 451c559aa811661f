"""Read a cell's responses from the store, by key."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evalmake.errors import EvalmakeError, some
from evalmake.stages.collect.spec import Collected
from evalmake.stages.render.spec import Rendered
from evalmake.stages.workspace import Workspace
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.request_table import read_keys
from evalmake.store.responses import RESPONSES, response_row
from evalmake.system.tables import Row, read_columns, read_table_rows, write_rows

# A network file system can take this long to show what another machine wrote.
_WAITS_S = (0.5, 1, 2, 4, 8, 15)


class MissingResponses(EvalmakeError):
    def __init__(self, missing: int, total: int, details: str) -> None:
        self.counted = f"{missing:,} of {total:,} responses are missing"
        super().__init__(f"{self.counted} {details}")


def collect_stored(
    requests: Path,
    rendered: Rendered,
    store: Store,
    work: Workspace,
    cause: Callable[[list[str]], str | None],
    patient: bool,
) -> Collected:
    """Write the responses, or raise, naming the items that have none.

    `cause` may know why keys are missing. If it does not, a `patient` reader looks again.
    """
    keys, identity = read_keys(requests), rendered.identity
    for wait_s in (*(_WAITS_S if patient else ()), None):
        work.watch([store.retractions(identity)])
        index = Index(store, identity)
        positions = index.find(keys)
        missing = np.flatnonzero(positions < 0)
        if not len(missing):
            break
        known = cause([key.decode() for key in keys[missing]])
        if known or wait_s is None:
            ids = dict.fromkeys(read_columns(requests, ["id"])["id"].take(missing).to_pylist())
            why = known or f"they are not in {store.root}. Run again to generate them"
            details = f"(items {some(ids)}): " + "; ".join([why, *index.damage])
            raise MissingResponses(len(missing), len(keys), details)
        time.sleep(wait_s)
    work.watch(index.segments[n] for n in np.unique(index.segment_numbers[positions]))
    makers: Counter[str] = Counter()
    hasher = hashlib.sha256()
    write_rows(work.table, RESPONSES, _rows(requests, index, positions, makers, hasher.update))
    made_by = [json.loads(maker) | {"records": count} for maker, count in makers.items()]
    return Collected(rendered.n, hasher.hexdigest(), rendered, made_by)


def _rows(
    requests: Path,
    index: Index,
    positions: NDArray[np.intp],
    makers: Counter[str],
    digest_part: Callable[[bytes], None],
) -> Iterator[Row]:
    columns = ["id", "sample", "part", "prompt", "prompt_truncated", "length"]
    for row, record in zip(
        read_table_rows(requests, columns), index.records(positions), strict=True
    ):
        record["made_by"].pop("attempt", None)
        if "answered_by" in record:
            record["made_by"]["model"] = record["answered_by"]
        makers[json.dumps(record["made_by"])] += 1
        digest_part(json.dumps([record["key"], record.get("text"), record.get("logprob")]).encode())
        if conversation := record.get("conversation"):
            digest_part(json.dumps([conversation["turns"], conversation["messages"]]).encode())
            makers.update(map(json.dumps, conversation.get("also_made_by", ())))
        yield response_row(row, record)
