"""All the jobs of one run, and the inputs of each."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalmake.config.loading import Config
from evalmake.data.pins import Pins
from evalmake.errors import ConfigError, suggest
from evalmake.pipeline import cell_jobs
from evalmake.pipeline.job import Job
from evalmake.pipeline.judge_jobs import ROUND, Judges
from evalmake.pipeline.latest_plan import LatestPlan
from evalmake.pipeline.load_jobs import loadtests_job
from evalmake.pipeline.lock_job import lock_job
from evalmake.pipeline.model_jobs import fingerprint_jobs
from evalmake.pipeline.report_job import report_job
from evalmake.pipeline.sources import code_hash
from evalmake.pipeline.task_jobs import prepare_job
from evalmake.store.folder import Store
from evalmake.system.layout import JUDGE, Layout, load_marker, shard_marker

Slots = Callable[[], dict[str, Any]]


class Run:
    def __init__(
        self, config: Config, layout: Layout, slots: Slots, notice: Callable[[str], None]
    ) -> None:
        """`slots` says how much can run at once, as `plan.packing.Limits` does."""
        self.experiment, self.layout, self.pins = config.experiment, layout, Pins()
        self.jobs: dict[tuple[str, ...], Job] = {}
        self.models: dict[str, str] = {}  # with sweeps expanded, each with its config entry
        self._config, self._where = config, config.where
        self._judges = Judges(layout, self.experiment, self.pins, notice)
        Store(Path(self.experiment.store))
        for task in self.experiment.tasks:
            self._add(prepare_job(layout, config, task, self.pins))
        for name, model in self.experiment.models.items():
            if model.responses:
                self._add_external(name)
                continue
            for job in fingerprint_jobs(layout, self.experiment, name, model, self.pins, notice):
                self._add_checkpoint(name, job)
        if (baseline := self.experiment.baseline) and baseline not in self.models:
            swept = [
                name for name in self.models if name.partition("@")[0] == baseline.partition("@")[0]
            ]
            raise ConfigError(
                f"{config.where('baseline')}: name one checkpoint. {suggest(baseline, swept)}"
            )
        self._add_plans(slots)
        self._add_outputs(slots)
        self._plans = {
            names: LatestPlan(layout.receipt("plan", *names)) for names in ((), (ROUND,))
        }
        self._load_plan = LatestPlan(layout.receipt("load_plan"))

    def of_stage(self, stage: str) -> list[Job]:
        return [job for job in self.jobs.values() if job.stage == stage]

    def spec(self, stage: str, *names: str) -> Path:
        return self._job(stage, *names).spec

    def receipts_before(self, stage: str, *names: str) -> list[Path]:
        return [job.receipt for job in self._job(stage, *names).after]

    def is_external(self, model: str) -> bool:
        return ("render", model) not in self.jobs

    def verdict_cells(self, model: str, task: str) -> list[tuple[str, ...]]:
        """The cells of the judges that a cell's score waits for."""
        return [job.names for job in self._job("score", model, task).after[1:]]

    def plan_names(self) -> list[str]:
        plans = (*self._plans.values(), self._load_plan)
        return [name for plan in plans if (name := plan.read().get("name"))]

    def markers(self, model: str, task: str) -> list[Path]:
        """The shards that a cell waits for."""
        plan = self._plans[(ROUND,) if model.endswith(JUDGE) else ()].if_remade()
        shards = plan.get("by_cell", {}).get((model, task), {}).get("shards", [])
        return [shard_marker(plan["name"], shard) for shard in shards]

    def load_markers(self) -> list[Path]:
        plan = self._load_plan.if_remade()
        shards = {test["shard"] for test in plan.get("tests", {}).values() if "shard" in test}
        return [load_marker(plan["name"], shard) for shard in sorted(shards)]

    def _job(self, stage: str, *names: str) -> Job:
        if (stage, *names) not in self.jobs:
            known = ("/".join(job.names) for job in self.of_stage(stage))
            raise ConfigError(
                f"there is no {stage} job for {'/'.join(names)}. {suggest('/'.join(names), known)}"
            )
        return self.jobs[stage, *names]

    def _add(self, job: Job) -> Job:
        if (job.stage, *job.names) not in self.jobs:
            for each in job.after:
                self._add(each)
            self.jobs[job.stage, *job.names] = job
        return job

    def _name(self, name: str, entry: str) -> None:
        if self.models.setdefault(name, entry) != entry:
            raise ConfigError(f"{self._where('models')}: two are called {name}")

    def _add_checkpoint(self, entry: str, fingerprint: Job) -> None:
        experiment, layout, (name,) = self.experiment, self.layout, fingerprint.names
        model = experiment.models[entry]
        self._name(name, entry)
        tasks = {
            n: cell_jobs.render_settings(experiment, model, t) for n, t in experiment.tasks.items()
        }
        inputs = [self._add(fingerprint), *self.of_stage("prepare")]
        locked = cell_jobs.locked_cells(experiment, name)
        rendering = {"tasks": tasks, "locked": locked}
        self._add(Job(layout, "render", (name,), rendering, inputs, {"code": code_hash("render")}))
        for task, settings in tasks.items():
            wanted = cell_jobs.collect_settings(experiment, settings) | {"locked": locked.get(task)}
            self._add_cell(entry, name, task, wanted, [fingerprint])

    def _add_external(self, name: str) -> None:
        self._name(name, name)
        for task, settings in self.experiment.tasks.items():
            wanted = cell_jobs.external_settings(self.experiment.models[name], task, settings)
            self._add_cell(name, name, task, wanted, [])

    def _add_cell(
        self, entry: str, model: str, task: str, wanted: dict[str, Any], after: list[Job]
    ) -> None:
        layout, names = self.layout, (model, task)
        inputs = [*after, self.jobs["prepare", task]]
        collect = Job(
            layout, "collect", names, wanted, inputs, outputs=[layout.table("collect", *names)]
        )
        own, settings = self.experiment.models[entry], self.experiment.tasks[task]
        scoring = cell_jobs.score_settings(own, settings)
        verdicts = [
            self._judges.verdicts(collect, scorer, scoring["reasoning_tags"])
            for scorer in scoring["scorers"]
            if scorer["name"] == "judge"
        ]
        outputs = [layout.samples(*names)]
        score = self._add(
            Job(layout, "score", names, scoring, [collect, *verdicts], outputs=outputs)
        )
        if exporting := cell_jobs.dataset_settings(model, own, settings):
            self._add(Job(layout, "dataset", names, exporting, [score]))

    def _add_plans(self, slots: Slots) -> None:
        renders = self.of_stage("render")
        # With no model to render, a mistake in a template must still stop the run here.
        plan = self._add(self._plan_job((), renders, renders or self.of_stage("prepare"), slots))
        self._add(replace(plan, stage="preview", forced=True))
        if judges := self._judges.renders():
            self._add(self._plan_job((ROUND,), judges, judges, slots))

    def _plan_job(
        self, names: tuple[str, ...], renders: list[Job], after: list[Job], slots: Slots
    ) -> Job:
        cells = {job.names[0]: list(job.wanted["tasks"]) for job in renders}
        wanted = {
            "store": self.experiment.store,
            "cells": cells,
            "shards": self.experiment.shards.model_dump(),
            "cache_only": self.experiment.cache_only,
        }
        # Whatever is to be collected is first looked up in the store, which may have lost it.
        unsure = not all(job.current for job in self.of_stage("collect") if job.names[0] in cells)
        return Job(self.layout, "plan", names, wanted, after, forced=unsure, late_hints=slots)

    def _add_outputs(self, slots: Slots) -> None:
        layout, scores = self.layout, self.of_stage("score")
        if self.experiment.loadtests:
            renders = {n: self.jobs["render", n] for n in self.models if not self.is_external(n)}
            self._add(loadtests_job(layout, self._config, renders, self.models, slots))
        self._add(
            report_job(layout, self.experiment, self.models, scores, self.of_stage("loadtests"))
        )
        self._add(lock_job(layout, self._config, self.models, scores, self.pins))
