"""What a running step is given besides its spec: its inputs, and a receipt to fill in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from evalmake.errors import EvalmakeError, Unavailable
from evalmake.stages.receipts import Receipt, from_json
from evalmake.stages.steps import Input, Names, Result
from evalmake.system.file_hashes import mark, signature
from evalmake.system.layout import Layout


@dataclass(frozen=True, slots=True)
class Capacity:
    """How much the machine or the cluster can run at once."""

    side_by_side: int = 1  # GPUs, or jobs on a cluster
    on_cluster: bool = False


class InheritedError(EvalmakeError):
    """An earlier step's error, which has been shown already."""


class NotDone(EvalmakeError):
    """An earlier step has left no receipt for this config."""


def changed_in_mid_run(file: object) -> EvalmakeError:
    return EvalmakeError(f"{file} changed while the run was going on. Run again")


def check_unchanged(files: list[Path], signed: str) -> None:
    """Raise unless the user's files still have the signature that they had when the run began."""
    if signature(files) != signed:
        raise changed_in_mid_run(" or ".join(map(str, files)))


class Results:
    """Reads the results of steps, checking each time that they are still the ones meant."""

    def __init__(self, layout: Layout, recipes: Mapping[str, str]) -> None:
        """`recipes` has the recipe that each step must have been made by, by its receipt."""
        self.layout, self._recipes = layout, recipes
        self._seen: dict[Path, tuple[Receipt, Any]] = {}

    def read(self, source: Input[Result]) -> Result:
        """Return a step's result. If the step failed, its error becomes the caller's."""
        receipt, result = self._checked(source)
        if changed := receipt.spoiled_file():
            raise changed_in_mid_run(changed)
        return result  # type: ignore[no-any-return]

    def is_available(self, source: Input[Any]) -> bool:
        """Return False if a step needed the weights of a deleted checkpoint."""
        try:
            self._checked(source)
        except Unavailable:
            return False
        return True

    def receipt_of(self, source: Input[Any]) -> Receipt:
        return self._checked(source)[0]

    def _checked(self, source: Input[Any]) -> tuple[Receipt, Any]:
        if source.receipt not in self._seen:
            receipt = Receipt.read(source.receipt)
            if not receipt or receipt.recipe != self._recipes[str(source.receipt)]:
                raise NotDone(f"{source.receipt} is missing or out of date. Run again")
            if receipt.error:
                raise (Unavailable if receipt.is_unavailable else InheritedError)(receipt.error)
            result = from_json(resolve_name(source.result_type), receipt.result)
            self._seen[source.receipt] = receipt, result
        return self._seen[source.receipt]


@dataclass(frozen=True, slots=True)
class Workspace:
    stage: str
    names: Names
    results: Results
    capacity: Capacity
    receipt: Receipt

    @property
    def layout(self) -> Layout:
        return self.results.layout

    @property
    def table(self) -> Path:
        """Return the file for the rows that this step makes."""
        return self.layout.table(self.stage, *self.names)

    def read(self, source: Input[Result]) -> Result:
        return self.results.read(source)

    def hand_on(self, files: Iterable[Path]) -> None:
        """Name files that later steps read. They refuse them if they have changed by then."""
        self.receipt.handed_on |= {str(file): mark(file) for file in files}

    def watch(self, files: Iterable[Path]) -> None:
        """Have the next run do this step again if any of these files has changed."""
        self.receipt.watched |= {str(file): mark(file) for file in files}

    def note(self, notices: Iterable[str]) -> None:
        """Tell the user something when the job ends."""
        self.receipt.notices += notices
