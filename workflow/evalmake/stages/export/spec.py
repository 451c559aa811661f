"""What a cell exports: sampled datasets, and a submission to pfgen's leaderboard."""

from dataclasses import dataclass
from typing import Any

from evalmake.config.experiment import prompt_settings
from evalmake.config.models import Model
from evalmake.config.tasks import Fewshot, Task
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.score.spec import Scores, ScoreSpec
from evalmake.stages.steps import Graph, Input, Stage


@dataclass(frozen=True, slots=True)
class Submission:
    config: dict[str, Any]
    column: str  # of the samples, with the answers that were scored
    model: Input[Fingerprint] | None


@dataclass(frozen=True, slots=True)
class DatasetSpec:
    scores: Input[Scores]
    scored: ScoreSpec
    forms: list[str]
    arrangement: Arrangement
    submission: Submission | None


@dataclass(frozen=True, slots=True)
class Exported:
    """The files are those that its receipt watches."""


DATASET = Stage(
    "dataset",
    DatasetSpec,
    Exported,
    "evalmake.stages.export.run:run",
    fails_job=True,
    follows_shards=True,
)


def add_dataset(
    graph: Graph,
    model: Model,
    task: Task,
    fingerprint: Input[Fingerprint] | None,
    scores: Input[Scores],
    scored: ScoreSpec,
) -> None:
    """Add a step, if the cell exports anything."""
    pfgen = next((scorer for scorer in task.scorer if scorer.name == "pfgen"), None)
    if not (task.export or pfgen):
        return
    settings, fewshot, submission = prompt_settings(model, task), task.fewshot or Fewshot(n=0), None
    if pfgen:
        config = {
            "model": model.path or scores.names[0],
            "mode": settings.mode,
            "num_examples": fewshot.n,
            "prefix": task.prefix,
            "chat_template": settings.chat_template,
        }
        column = "extracted" if pfgen is task.scorer[0] else f"{pfgen.title}:extracted"
        submission = Submission(config, column, fingerprint)
    turns = fewshot.format == "turns"
    arrangement = Arrangement(settings.mode or "", turns, fewshot.separator, task.delimiter)
    spec = DatasetSpec(scores, scored, list(task.export), arrangement, submission)
    graph.add(DATASET, scores.names, spec)
