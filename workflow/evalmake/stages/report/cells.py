"""What a run has to show for each model and task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalmake.receipts import Receipt, read_receipt
from evalmake.system.layout import Layout


@dataclass(frozen=True, slots=True)
class Scored:
    model: str
    task: str
    values: Path  # a table with a row for each item
    samples: Path
    scored: Receipt
    collected: Receipt

    @property
    def counts(self) -> dict[str, int]:
        return {**self.collected.get("counts", {}), **self.scored["counts"]}

    @property
    def engines(self) -> list[str]:
        """Each with its version."""
        return sorted({str(maker.get("engine")) for maker in self.collected.get("made_by", [])})

    @property
    def unverified(self) -> bool:
        return bool(self.collected.get("parts", {}).get("unverified"))


@dataclass(frozen=True, slots=True)
class Missing:
    model: str
    task: str
    reason: str


def read_cells(
    layout: Layout, cells: Sequence[Sequence[str]], reasons: Mapping[tuple[str, str], str]
) -> tuple[list[Scored], list[Missing]]:
    """Each of `cells` is a model, a task and the recipe that its score must have been made by.

    Samples are never found by listing folders, where an earlier run may have left some.
    """
    scored, missing = [], []
    for model, task, recipe in cells:
        receipt = read_receipt(layout.receipt("score", model, task))
        values, samples = layout.table("score", model, task), layout.samples(model, task)
        if receipt.get("recipe") == recipe and samples.exists() and values.exists():
            collected = read_receipt(layout.receipt("collect", model, task))
            scored.append(Scored(model, task, values, samples, receipt, collected))
        else:
            missing.append(Missing(model, task, reasons.get((model, task), "it was not run")))
    return scored, missing
