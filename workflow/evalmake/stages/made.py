"""The results of all models, tasks and cells, for the stages that sum up a whole run."""

from dataclasses import dataclass

from evalmake.stages.collect.spec import Collected
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.prepare.spec import Prepared
from evalmake.stages.score.spec import Scores
from evalmake.stages.steps import Input


@dataclass(frozen=True, slots=True)
class CellResults:
    model: str
    task: str
    responses: Input[Collected]
    scores: Input[Scores]


@dataclass(frozen=True, slots=True)
class Made:
    models: dict[str, Input[Fingerprint]]  # with the judges, and without answers made elsewhere
    tasks: dict[str, Input[Prepared]]
    cells: list[CellResults]
