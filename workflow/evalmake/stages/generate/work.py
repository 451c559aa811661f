"""The requests of a shard that the store still lacks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evalmake.cluster.shards import Shard, ShardModel
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.request_table import RequestRows
from evalmake.store.requests import Request
from evalmake.system.tables import read_columns


class MissingRequests:
    def __init__(self, shard: Shard, table: Path) -> None:
        self._requests = RequestRows(table)
        columns = read_columns(table, ["member", "position", "cost"])
        members, self._costs = columns["member"].to_numpy(), columns["cost"].to_numpy()
        order = np.argsort(columns["position"].to_numpy())
        self._rows = {}
        for number, member in enumerate(shard.members):
            own = order[members[order] == number]
            index = Index(Store(Path(shard.store)), member.model.identity)
            self._rows[member.name] = own[index.find(self._requests.keys[own]) < 0]

    def count(self, member: ShardModel) -> int:
        return len(self._rows[member.name])

    def cost(self, member: ShardModel) -> float:
        return float(self._costs[self._rows[member.name]].sum(dtype=np.float64))

    def requests(self, member: ShardModel) -> Iterator[tuple[Request, float]]:
        """Yield each request with its cost, in the planned order."""
        for row in map(int, self._rows[member.name]):
            yield self._requests.request(row, member.model.folders.adapter), float(self._costs[row])
