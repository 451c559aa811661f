"""What a run has to show for each model and task."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError, Unavailable
from evalmake.stages.collect.spec import Collected
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.loadtests.spec import Gathered
from evalmake.stages.made import CellResults
from evalmake.stages.receipts import last_result
from evalmake.stages.report.protocol import Protocol, cell_protocol
from evalmake.stages.report.spec import ReportSpec
from evalmake.stages.score.spec import Scores
from evalmake.stages.steps import Names
from evalmake.stages.workspace import Results
from evalmake.system.layout import JUDGE
from evalmake.system.user_code import code_hashes


@dataclass(frozen=True, slots=True)
class Scored:
    model: str
    task: str
    values: Path  # a table with a row for each item
    samples: Path
    scored: Scores
    collected: Collected
    protocol: Protocol

    @property
    def counts(self) -> dict[str, int]:
        return self.scored.counts

    @property
    def engines(self) -> list[str]:
        """Return the engines that made the responses, each with its version."""
        return self.protocol.engines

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
    unavailable: list[Missing] = field(default_factory=list)  # since a checkpoint was deleted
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
            hashes = _hashes(spec, cell, results)
        except Unavailable as error:
            found.unavailable.append(Missing(model, task, str(error)))
            continue
        except EvalmakeError as error:
            found.missing.append(Missing(model, task, reasons.get((model, task), str(error))))
            continue
        samples = results.layout.samples(model, task)
        stated = replace(spec.protocols[task], **results.read(spec.made.tasks[task]).protocol)
        protocol = cell_protocol(model, task, stated, collected, hashes)
        files = cell.scores.table, samples
        found.scored.append(Scored(model, task, *files, scores, collected, protocol))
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


def _hashes(spec: ReportSpec, cell: CellResults, results: Results) -> dict[str, str]:
    """Return the hashes of a cell's data, of the user's code that scored it, and of its judges."""
    stated, made = spec.protocols[cell.task], spec.made
    code = code_hashes(stated.functions, results.receipt_of(cell.scores).code)
    judges = {
        f"judge {name}": results.read(made.models[name + JUDGE]).model.identity
        for name in stated.judges
    }
    return code | results.read(made.tasks[cell.task]).hashes | judges
