"""What a cell exports: sampled datasets, and a submission to a benchmark's leaderboard."""

from dataclasses import dataclass
from typing import Any

from evalmake.config.experiment import prompt_settings
from evalmake.config.models import Model
from evalmake.config.tasks import Fewshot, Task
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.score.spec import Scores, ScoreSpec
from evalmake.stages.steps import Graph, Input, Stage
from evalmake.tasks.registry import SOURCES


@dataclass(frozen=True, slots=True)
class Submission:
    benchmark: str  # the source of tasks that writes it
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
    source: str  # of the task
    system: str | None  # the model's own message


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
    scorer, submission = task.benchmark_scorer, None
    settings, fewshot = prompt_settings(model, task), task.fewshot or Fewshot(n=0)
    if scorer and SOURCES[benchmark := str(scorer.info.benchmark)].submission:
        config = {
            "model": model.path or scores.names[0],
            "mode": settings.mode,
            "num_examples": fewshot.n,
            "prefix": task.prefix,
            "chat_template": settings.chat_template,
        }
        column = "extracted" if scorer is task.scorer[0] else f"{scorer.title}:extracted"
        submission = Submission(benchmark, config, column, fingerprint)
    if not (task.export or submission):
        return
    turns = fewshot.format == "turns"
    arrangement = Arrangement(settings.mode or "", turns, fewshot.separator, task.delimiter)
    spec = DatasetSpec(
        scores, scored, list(task.export), arrangement, submission, task.made_by.name, model.system
    )
    graph.add(DATASET, scores.names, spec)
