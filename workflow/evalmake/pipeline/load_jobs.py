"""The jobs that plan the load tests and gather them."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from evalmake.config.loading import Config
from evalmake.errors import ConfigError, suggest
from evalmake.pipeline import cell_jobs
from evalmake.pipeline.job import Job
from evalmake.stages.report.files import ReportFiles
from evalmake.system.layout import Layout
from evalmake.system.versions import install_command


def loadtests_job(
    layout: Layout,
    config: Config,
    renders: Mapping[str, Job],
    entries: Mapping[str, str],
    slots: Callable[[], dict[str, Any]],
) -> Job:
    """It comes after their plan. `entries` has each checkpoint's entry in the config."""
    experiment, scoring = config.experiment, {}
    for name, test in experiment.loadtests.items():
        for key, known in (("model", renders), ("task", experiment.tasks)):
            if (named := getattr(test, key)) not in known:
                raise ConfigError(
                    f"{config.where('loadtests', name, key)}: `{key}s` has none to run that is "
                    f"called '{named}'. {suggest(named, known)}"
                )
        task, where = experiment.tasks[test.task], config.where("loadtests", name, "task")
        if task.kind != "generate":
            raise ConfigError(f"{where}: it must generate text, and this one scores a {task.kind}")
        if test.mode == "accuracy":
            if task.scorer[0].name == "none" or any(s.name == "judge" for s in task.scorer):
                raise ConfigError(f"{where}: `mode: accuracy` needs a scorer, and not a judge")
            scoring[name] = cell_jobs.score_settings(experiment.models[entries[test.model]], task)
    if not (find_spec("mlperf_loadgen") or experiment.cache_only):
        install = install_command("mlcommons-loadgen>=6,<7")
        raise ConfigError(f"{config.where('loadtests')}: these need LoadGen. Run: {install}")
    tests = {name: test.model_dump() for name, test in experiment.loadtests.items()}
    after = [renders[name] for name in dict.fromkeys(test["model"] for test in tests.values())]
    limits = {"time_limit_min": experiment.shards.time_limit_min}
    wanted = {"tests": tests, "cache_only": experiment.cache_only} | limits

    def gathering(forced: bool) -> Job:
        plan = Job(layout, "load_plan", (), wanted, after, forced=forced, late_hints=slots)
        outputs = [ReportFiles(layout.results).load_tests]
        return Job(layout, "loadtests", (), wanted | {"scoring": scoring}, [plan], outputs=outputs)

    # Whatever is to be gathered is first planned again, since a measurement may be gone.
    return gathering(forced=not gathering(forced=False).current)
