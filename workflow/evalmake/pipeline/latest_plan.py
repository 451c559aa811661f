"""A plan's receipt, which a checkpoint may rewrite while Snakemake runs."""

from pathlib import Path

from evalmake.receipts import Receipt, mark, read_receipt


class LatestPlan:
    def __init__(self, path: Path) -> None:
        self._path, self._earlier = path, read_receipt(path).get("name")
        self._seen: tuple[object, Receipt] = (None, {})

    def read(self) -> Receipt:
        if self._seen[0] != mark(self._path):
            plan = read_receipt(self._path)
            by_cell = {(cell["model"], cell["task"]): cell for cell in plan.get("cells", [])}
            self._seen = mark(self._path), plan | {"by_cell": by_cell}
        return self._seen[1]

    def if_remade(self) -> Receipt:
        """Empty if it is an earlier run's plan, which has no shard left to run."""
        return {} if self.read().get("name") == self._earlier else self.read()
