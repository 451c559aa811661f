"""What is kept of a run, and the folder of files that holds it. The format is private.

Each file is named by a hash of its content. So runs share whatever did not change between them,
and models share a task's items.
"""

import gzip
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalmake.errors import EvalmakeError
from evalmake.scorers.metric import Metric
from evalmake.stages.receipts import from_json, to_json
from evalmake.stages.report.protocol import Protocol
from evalmake.system.atomic import replacing
from evalmake.system.file_hashes import hash_bytes

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class CellTables:
    """The names of a cell's files. Each has a row for every item. `item_tables` has the columns."""

    items: str
    prompts: str
    values: str


@dataclass(frozen=True, slots=True)
class KeptCell:
    protocol: Protocol
    metrics: list[Metric]
    responses: str  # a digest of them, or empty if that is unknown
    tables: CellTables


@dataclass(frozen=True, slots=True)
class Snapshot:
    release: str  # of evalmake
    summary: str  # the text of summary.csv
    cells: list[KeptCell]
    missing: list[tuple[str, str]]  # the model and the task of each cell that failed
    version: int = FORMAT_VERSION

    @property
    def table_names(self) -> set[str]:
        tables = [cell.tables for cell in self.cells]
        return {name for each in tables for name in (each.items, each.prompts, each.values)}


@dataclass(frozen=True, slots=True)
class Archive:
    """A folder of snapshots and their tables."""

    folder: Path

    def add_table(self, table: pa.Table) -> str:
        """Save a table, unless it is there already, and return its name."""
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd", write_statistics=False)
        return self._add(sink.getvalue().to_pybytes(), ".parquet")

    def add_snapshot(self, snapshot: Snapshot) -> str:
        return self._add(gzip.compress(json.dumps(to_json(snapshot)).encode(), mtime=0), ".gz")

    def copy_from(self, other: "Archive", names: set[str]) -> None:
        for name in names:
            if not self.has(name):
                with replacing(self.folder / name) as temporary:
                    shutil.copyfile(other.folder / name, temporary)

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def table(self, name: str) -> pa.Table:
        with pq.ParquetFile(pa.BufferReader(self._read(name))) as file:
            return file.read()

    def snapshot(self, name: str) -> Snapshot:
        values = json.loads(gzip.decompress(self._read(name)))
        if values["version"] != FORMAT_VERSION:
            raise EvalmakeError(f"a later release kept the run in {self.folder}. Upgrade evalmake")
        return from_json(Snapshot, values)

    def _add(self, content: bytes, suffix: str) -> str:
        name = _stem(content) + suffix
        if not self.has(name):
            with replacing(self.folder / name) as temporary:
                temporary.write_bytes(content)
        return name

    def _read(self, name: str) -> bytes:
        path = self.folder / name
        if not path.exists() or _stem(content := path.read_bytes()) != path.stem:
            raise EvalmakeError(f"{path} is missing or damaged, so its run cannot be read")
        return content


def _stem(content: bytes) -> str:
    return hash_bytes(content)[:24]
