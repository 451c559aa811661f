"""What a run has to show for each model and task."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.stages.collect.spec import Collected
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.loadtests.spec import Gathered
from evalmake.stages.receipts import last_result
from evalmake.stages.report.spec import ReportSpec
from evalmake.stages.score.spec import Scores
from evalmake.stages.steps import Names
from evalmake.stages.workspace import Results


@dataclass(frozen=True, slots=True)
class Scored:
    model: str
    task: str
    values: Path  # a table with a row for each item
    samples: Path
    scored: Scores
    collected: Collected

    @property
    def counts(self) -> dict[str, int]:
        return self.scored.counts

    @property
    def engines(self) -> list[str]:
        """Return the engines that made the responses, each with its version."""
        return sorted({str(maker.get("engine")) for maker in self.collected.made_by})

    @property
    def unverified(self) -> bool:
        return bool(self.collected.parts.get("unverified"))


@dataclass(frozen=True, slots=True)
class Missing:
    model: str
    task: str
    reason: str


@dataclass(slots=True)
class Evidence:
    """All that the earlier stages found."""

    scored: list[Scored] = field(default_factory=list)
    missing: list[Missing] = field(default_factory=list)
    models: dict[str, Fingerprint] = field(default_factory=dict)
    doubts: dict[str, list[str]] = field(default_factory=dict)  # about each task's data
    load_tests: list[dict[str, Any]] = field(default_factory=list)  # the rows of loadtests.csv


def read_evidence(spec: ReportSpec, results: Results, reasons: Mapping[Names, str]) -> Evidence:
    """Read the cells that were scored as the config now asks. `reasons` may say why one was not."""
    found = Evidence()
    for cell in spec.made.cells:
        model, task = cell.model, cell.task
        try:
            scores, collected = results.read(cell.scores), results.read(cell.responses)
        except EvalmakeError as error:
            found.missing.append(Missing(model, task, reasons.get((model, task), str(error))))
            continue
        samples = results.layout.samples(model, task)
        found.scored.append(Scored(model, task, cell.scores.table, samples, scores, collected))
    for name, fingerprint in spec.made.models.items():
        with suppress(EvalmakeError):  # Its cells are missing.
            found.models[name] = results.read(fingerprint)
    for name, prepared in spec.made.tasks.items():
        with suppress(EvalmakeError):
            found.doubts[name] = results.read(prepared).doubts
    # They have rows even if one of them failed.
    if spec.load_tests and (gathered := last_result(Gathered, spec.load_tests.receipt)):
        found.load_tests = gathered.rows
    return found
