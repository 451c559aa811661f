"""The requests of a block that the store still lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evalmake.cluster.claims import Block, Team
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.request_table import RequestRows
from evalmake.store.requests import Request
from evalmake.system.layout import shard_file, table_of
from evalmake.system.tables import read_columns


class ShardTable:
    def __init__(self, path: Path) -> None:
        self.requests = RequestRows(path)
        columns = read_columns(path, ["member", "position", "cost", "script"])
        self.scripts = columns["script"]
        members, self.costs = columns["member"].to_numpy(), columns["cost"].to_numpy()
        order = np.argsort(columns["position"].to_numpy())
        self.rows = [order[members[order] == number] for number in range(members.max() + 1)]


@dataclass(frozen=True, slots=True)
class Missing:
    table: ShardTable
    rows: NDArray[np.intp]
    adapter: str | None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def cost(self) -> float:
        return float(self.table.costs[self.rows].sum(dtype=np.float64))

    def requests(self) -> Iterator[tuple[Request, float, str | None]]:
        """Yield each request in the planned order, with its cost and any conversation's script."""
        for row in map(int, self.rows):
            request, script = (
                self.table.requests.request(row, self.adapter),
                self.table.scripts[row],
            )
            yield request, float(self.table.costs[row]), script.as_py()


class MissingRequests:
    """Looks blocks up. It holds the tables of two shards, and the keys of one model."""

    def __init__(self, plan: str, team: Team) -> None:
        self._team = team
        self._table = lru_cache(2)(lambda shard: ShardTable(table_of(shard_file(plan, shard))))
        self._indexed: tuple[str, Index] | None = None
        self._earlier: set[str] = set()  # the attempts that had ended when the keys were read

    def of(self, block: Block) -> Missing:
        table, model = self._table(block.shard), self._team.member(block).model
        rows = table.rows[block.member][block.first : block.end]
        found = self._index(block).find(table.requests.keys[rows])
        return Missing(table, rows[found < 0], model.folders.adapter)

    def _index(self, block: Block) -> Index:
        """Read the keys again for a block of an attempt that may have stored more since."""
        identity, claim = self._team.member(block).model.identity, self._team.last_claim(block)
        is_news = claim and claim.attempt not in self._earlier
        if is_news or not self._indexed or self._indexed[0] != identity:
            self._earlier |= {claim.attempt} if claim else set()
            store = Store(Path(self._team.shards[block.shard].store))
            self._indexed = identity, Index(store, identity)
        return self._indexed[1]
