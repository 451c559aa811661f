"""What decides a cell's scores."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalmake.config.experiment import prompt_settings
from evalmake.config.models import Model
from evalmake.config.sampling import Reasoning
from evalmake.config.tasks import Task
from evalmake.scorers.metric import Figure, Metric
from evalmake.scorers.registry import SCORERS, scorer_info
from evalmake.stages.collect.spec import Collected
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.prepare.spec import Prepared
from evalmake.stages.steps import Graph, Input, Names, Stage
from evalmake.system.layout import Layout

# How the columns of item values begin that hold further keys of a user's scorer. So do the name
# of such a key's metric and of its column in the samples, if the plain name is taken.
RETURNED = "returned."


@dataclass(frozen=True, slots=True)
class ScorerSettings:
    name: str
    title: str  # what it is called in metrics and columns
    options: dict[str, Any]
    plugin: str = ""  # a hash of its code, if another package provides it


@dataclass(frozen=True, slots=True)
class Scoring:
    scorers: list[ScorerSettings]
    reasoning_tags: tuple[str, str]
    rank_by: list[str] = field(default_factory=list)  # the titles of the scorers for best-of-n


@dataclass(frozen=True, slots=True)
class Verdicts:
    responses: Input[Collected]  # the judge's
    reasoning_tags: tuple[str, str]


@dataclass(frozen=True, slots=True)
class Cutting:
    """Where the tokens of a cell's answers are, and the lower limits to score them at."""

    model: Input[Fingerprint]
    store: str
    budgets: list[int] | None  # None for the usual ones, if any answer was cut off


@dataclass(frozen=True, slots=True)
class ScoreSpec:
    items: Input[Prepared]
    responses: Input[Collected]
    scoring: Scoring
    verdicts: dict[str, Verdicts] = field(default_factory=dict)  # by the scorer's title
    cutting: Cutting | None = None


@dataclass(frozen=True, slots=True)
class Budget:
    max_tokens: int
    truncated: int  # samples
    is_exact: bool  # False if an answer over the budget was not cut, but counted as none


@dataclass(frozen=True, slots=True)
class Scores:
    """What goes with the table of each item's values."""

    metrics: list[Metric]
    counts: dict[str, int]
    notices: list[str]
    fields: dict[str, str] = field(default_factory=dict)  # each data field's column in the samples
    reasoning_tags: tuple[str, str] = ("<think>", "</think>")
    figures: list[Figure] = field(default_factory=list)  # if its scorer lists them
    budgets: list[Budget] = field(default_factory=list)  # The last is the cell's own limit.


BUDGET_VALUES = "budgets"  # the folder of the tables of items' values at lower limits
SCORE = Stage(
    "score",
    ScoreSpec,
    Scores,
    "evalmake.stages.score.run:run",
    fails_job=True,
    follows_shards=True,
)


def reasoning_tags(model: Model, task: Task | None = None) -> tuple[str, str]:
    tags = model.reasoning or (task.reasoning if task else None) or Reasoning()
    return tags.open, tags.close


def scoring_of(model: Model, task: Task) -> Scoring:
    """Return the settings that decide how a model's responses to a task are scored."""
    offered = {"language": task.language, "mode": prompt_settings(model, task).mode}
    scorers = []
    for scorer in task.scorer:
        options = scorer.options | {k: offered[k] for k in scorer.info.from_task if offered[k]}
        plugin = SCORERS.plugin_hash(scorer.name)
        scorers.append(ScorerSettings(scorer.name, scorer.title, options, plugin))
    return Scoring(scorers, reasoning_tags(model, task), task.rank_by)


def summary_file(layout: Layout, scoring: Scoring, names: Names) -> Path | None:
    """Return the file in which a cell's scorer writes a summary of its own, if it does."""
    name = scoring.scorers[0].name
    file = scorer_info(name).summary_file
    return layout.submission(name, *names) / file if file else None


def add_score(graph: Graph, spec: ScoreSpec) -> Input[Scores]:
    """Add a step. Code that is not ours gets a process for each cell, so no state carries over."""
    names = spec.responses.names
    has_own_code = any(scorer.name not in SCORERS.built_in for scorer in spec.scoring.scorers)
    process = "/".join(names) if has_own_code else ""
    outputs = [graph.layout.samples(*names)]
    if summary := summary_file(graph.layout, spec.scoring, names):
        # It loads the task's code and data, once for all the models.
        imports = str(scorer_info(spec.scoring.scorers[0].name).make)
        return graph.add(SCORE, names, spec, [*outputs, summary], process or names[1], imports)
    grader = None if has_own_code else scorer_info(spec.scoring.scorers[0].name).grader
    return graph.add(SCORE, names, spec, outputs, process, grader or "")
