"""The second round, in which judges are asked about the first round's responses.

To render, plan and collect, a judge is a model called `NAME~judge`, and what it is asked about
one cell is a task called `MODEL~TASK~SCORER`. No name of a user's can have a `~`.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from evalmake.config.experiment import Experiment
from evalmake.config.judging import Judging
from evalmake.config.sampling import Reasoning
from evalmake.config.tasks import Task
from evalmake.data.pins import Pins
from evalmake.errors import ConfigError
from evalmake.pipeline import cell_jobs
from evalmake.pipeline.job import Job
from evalmake.pipeline.model_jobs import fingerprint_jobs
from evalmake.pipeline.sources import code_hash
from evalmake.system.layout import JUDGE, Layout

ROUND = "judges"  # the name of its plan
_ANY_TASK = Task.model_validate({"data": "-", "prompt": "-", "scorer": "none"})


class Judges:
    def __init__(
        self, layout: Layout, experiment: Experiment, pins: Pins, notice: Callable[[str], None]
    ) -> None:
        self._layout, self._experiment, self._pins, self._notice = layout, experiment, pins, notice
        self._fingerprints: dict[str, Job] = {}
        self._asked: dict[str, list[tuple[Job, dict[str, Any]]]] = defaultdict(list)

    def verdicts(self, answers: Job, scorer: dict[str, Any], tags: list[str]) -> Job:
        """The job that collects a judge's verdicts. The scorer's options are told of its table."""
        layout, judging = self._layout, Judging.model_validate(scorer["options"])
        model, fingerprint = self._experiment.judge(judging.model), self._fingerprint(judging.model)
        name = "~".join([*answers.names, scorer["title"]])
        wanted = {"collect": answers.wanted, "rubric": judging.rubric, "reasoning_tags": tags}
        rubric = Job(layout, "rubric", (name,), wanted, [answers])
        model = model.model_copy(update={"sampling": judging.sampling_with(model.sampling)})
        asking = _ANY_TASK.model_copy(update={"mode": judging.mode})
        settings = cell_jobs.render_settings(self._experiment, model, asking)
        self._asked[judging.model].append((rubric, settings))
        names = fingerprint.names[0], name
        table, own = layout.table("collect", *names), model.reasoning or Reasoning()
        scorer["options"] |= {"table": str(table), "tags": [own.open, own.close]}
        wanted = cell_jobs.collect_settings(self._experiment, settings) | {"round": [ROUND]}
        return Job(layout, "collect", names, wanted, [fingerprint, rubric], outputs=[table])

    def renders(self) -> list[Job]:
        jobs = []
        for name, asked in self._asked.items():
            wanted = {"tasks": {job.names[0]: settings for job, settings in asked}, "of": "rubric"}
            after = [self._fingerprints[name], *(job for job, _ in asked)]
            hints = {"code": code_hash("render")}
            jobs.append(Job(self._layout, "render", (name + JUDGE,), wanted, after, hints))
        return jobs

    def _fingerprint(self, name: str) -> Job:
        if name not in self._fingerprints:
            experiment, model = self._experiment, self._experiment.judge(name)
            own = name + JUDGE
            if model.sampling.n > 1:
                self._notice(f"as a judge, {name} gives one verdict, whatever its `sampling.n`")
            jobs = [
                *fingerprint_jobs(self._layout, experiment, own, model, self._pins, self._notice)
            ]
            if jobs[0].names != (own,):
                raise ConfigError(f"the judge {name} is a sweep. Give it one checkpoint's path")
            self._fingerprints[name] = jobs[0]
        return self._fingerprints[name]
