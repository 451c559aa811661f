"""What a judge is asked about one cell.

To render, plan and collect, a judge is a model called `NAME~judge`, and what it is asked about
one cell is a task called `MODEL~TASK~SCORER`. No name of a user's can have a `~`.
"""

from dataclasses import dataclass

from evalmake.config.experiment import Experiment
from evalmake.config.judging import Judging
from evalmake.config.tasks import Task
from evalmake.stages.collect.spec import Collected
from evalmake.stages.prepare.spec import Items, Prepared
from evalmake.stages.render.settings import CellSettings, cell_settings
from evalmake.stages.steps import Graph, Input, Stage


@dataclass(frozen=True, slots=True)
class RubricSpec:
    items: Input[Prepared]
    responses: Input[Collected]
    rubric: str
    reasoning_tags: tuple[str, str]  # of the model that is judged
    system: str | None = None


RUBRIC = Stage("rubric", RubricSpec, Items, "evalmake.stages.rubric.run:run")


def add_rubric(graph: Graph, scorer: str, spec: RubricSpec) -> Input[Items]:
    return graph.add(RUBRIC, ("~".join([*spec.responses.names, scorer]),), spec)


def judge_settings(experiment: Experiment, judging: Judging) -> CellSettings:
    """Return the settings that turn the filled rubrics into the judge's requests."""
    judge = experiment.judge(judging.model)
    judge = judge.model_copy(update={"sampling": judging.sampling_with(judge.sampling)})
    any_task = Task.model_validate({"data": "-", "prompt": "-", "scorer": "none"})
    return cell_settings(experiment, judge, any_task.model_copy(update={"mode": judging.mode}))
