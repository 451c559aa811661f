"""What decides which load tests are run, and what is gathered of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evalmake.config.loading import Config
from evalmake.config.loadtests import LoadTest
from evalmake.errors import ConfigError, suggest
from evalmake.stages.fingerprint.spec import Fingerprint
from evalmake.stages.made import Made
from evalmake.stages.prepare.spec import Prepared
from evalmake.stages.render.spec import Rendered
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.score.spec import Scoring, scoring_of
from evalmake.stages.steps import UNHASHED, Graph, Input, Names, Stage
from evalmake.system.layout import load_marker
from evalmake.system.versions import install_command

LOADGEN = "mlcommons-loadgen>=6,<7"


@dataclass(frozen=True, slots=True)
class Test:
    settings: LoadTest
    model: Input[Fingerprint]
    items: Input[Prepared]
    requests: Input[Rendered]
    scoring: Scoring | None  # in accuracy mode


@dataclass(frozen=True, slots=True)
class LoadPlanSpec:
    tests: dict[str, Test]
    cache_only: bool
    time_limit_min: int


@dataclass(frozen=True, slots=True)
class PlannedTest:
    id: str = ""  # the name of the folder of its measurement
    shard: str | None = None  # None if it has been measured, or cannot be
    problem: str | None = None
    is_unavailable: bool = False  # whether the problem is that its checkpoint was deleted


@dataclass(frozen=True, slots=True)
class LoadPlan:
    name: str
    tests: dict[str, PlannedTest]

    def markers(self, names: Names) -> list[Path]:
        """Return the files that exist when the tests have ended."""
        shards = {test.shard for test in self.tests.values() if test.shard}
        return [load_marker(self.name, shard) for shard in sorted(shards)]


@dataclass(frozen=True, slots=True)
class LoadTestsSpec:
    tests: dict[str, Test]
    plan: Input[LoadPlan] = field(metadata=UNHASHED)


@dataclass(frozen=True, slots=True)
class Gathered:
    rows: list[dict[str, Any]]  # of loadtests.csv


LOAD_PLAN = Stage(
    "load_plan",
    LoadPlanSpec,
    LoadPlan,
    "evalmake.stages.loadtests.plan:run",
    is_plan=True,
    fails_job=True,
)
LOADTESTS = Stage(
    "loadtests", LoadTestsSpec, Gathered, "evalmake.stages.loadtests.gather:run", fails_job=True
)


def add_load_tests(
    graph: Graph,
    config: Config,
    entries: Mapping[str, str],
    made: Made,
    requests: Mapping[Names, Input[Rendered]],
) -> Input[Gathered]:
    """`entries` has each model, with sweeps expanded, and the name of its entry in the config."""
    experiment, tests = config.experiment, {}
    runnable = [name for name in entries if name in made.models]
    for name, test in experiment.loadtests.items():
        for key, known in (("model", runnable), ("task", experiment.tasks)):
            if (named := getattr(test, key)) not in known:
                raise ConfigError(
                    f"{config.where('loadtests', name, key)}: `{key}s` has none to run that is "
                    f"called '{named}'. {suggest(named, known)}"
                )
        task, where = experiment.tasks[test.task], config.where("loadtests", name, "task")
        if task.kind != "generate":
            raise ConfigError(f"{where}: it must generate text, and this one scores a {task.kind}")
        scoring = None
        if test.mode == "accuracy":
            if any(scorer.judging or not scorer.info.make for scorer in task.scorer):
                raise ConfigError(f"{where}: `mode: accuracy` needs a scorer, and not a judge")
            scoring = scoring_of(experiment.models[entries[test.model]], task)
        model, items = made.models[test.model], made.tasks[test.task]
        tests[name] = Test(test, model, items, requests[test.model, test.task], scoring)
    if not (find_spec("mlperf_loadgen") or experiment.cache_only):
        advice = f"these need MLPerf's LoadGen. Run: {install_command(LOADGEN)}"
        raise ConfigError(f"{config.where('loadtests')}: {advice}")
    planning = LoadPlanSpec(tests, experiment.cache_only, experiment.shards.time_limit_min)
    spec = LoadTestsSpec(tests, graph.add(LOAD_PLAN, (), planning))
    return graph.add(LOADTESTS, (), spec, [ReportFiles(graph.layout.results).load_tests])
