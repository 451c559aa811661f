"""Add every step of an experiment to a graph, stage by stage."""

from dataclasses import replace
from pathlib import Path

from evalmake.config.cells import is_chosen
from evalmake.config.loading import Config
from evalmake.config.models import Model
from evalmake.data.pins import Pins
from evalmake.errors import ConfigError, suggest
from evalmake.stages.collect.spec import Collected, add_external, add_stored
from evalmake.stages.export.spec import add_dataset
from evalmake.stages.fingerprint.spec import FINGERPRINT, Fingerprint, add_fingerprints
from evalmake.stages.loadtests.spec import add_load_tests
from evalmake.stages.lock.spec import add_lock
from evalmake.stages.made import CellResults, Made
from evalmake.stages.plan.spec import PLAN, PLAN_JUDGES, PREVIEW, Plan, PlanSpec
from evalmake.stages.prepare.spec import Prepared, add_prepare
from evalmake.stages.render.settings import cell_settings
from evalmake.stages.render.spec import Rendered, RenderSpec, add_render
from evalmake.stages.report.outlining import outline_of
from evalmake.stages.report.protocol import task_protocol
from evalmake.stages.report.spec import ReportSpec, add_report
from evalmake.stages.rubric.spec import RubricSpec, add_rubric, judge_settings
from evalmake.stages.score.spec import (
    Cutting,
    ScoreSpec,
    Verdicts,
    add_score,
    reasoning_tags,
    scoring_of,
)
from evalmake.stages.steps import Graph, Input, Names, Stage
from evalmake.stages.track.spec import add_track
from evalmake.system.layout import JUDGE

Requests = dict[Names, Input[Rendered]]  # by model and task
Responses = dict[Names, Input[Collected]]


def add_experiment(graph: Graph, config: Config, pins: Pins) -> None:
    _Builder(graph, config, pins).add_all()


class _Builder:
    def __init__(self, graph: Graph, config: Config, pins: Pins) -> None:
        self._graph, self._config, self._pins = graph, config, pins
        self._experiment = config.experiment
        self._made = Made(models={}, tasks={}, cells=[])
        self._entries: dict[str, str] = {}  # each checkpoint's entry in the config
        self._skipped: list[str] = []

    def add_all(self) -> None:
        graph, config, made = self._graph, self._config, self._made
        for task in self._experiment.tasks:
            made.tasks[task] = add_prepare(graph, config, task, self._pins)
        self._add_models()
        requests = self._add_requests()
        responses = self._add_round(PLAN, requests) | self._add_external_responses()
        graph.add(PREVIEW, (), self._plan_spec(requests))
        self._add_scores(responses, self._add_verdicts(responses))
        load_tests = None
        if self._experiment.loadtests:
            load_tests = add_load_tests(graph, config, self._entries, made, requests)
        folders, results = self._local_folders(), graph.layout.results
        outline = outline_of(config, self._entries, self._skipped, folders, results)
        protocols = {name: task_protocol(task) for name, task in self._experiment.tasks.items()}
        add_report(graph, ReportSpec(outline, made, load_tests, protocols))
        add_track(graph, self._experiment.trackers)
        add_lock(graph, config, self._entries, made, self._pins)

    def _model(self, name: str) -> Model:
        return self._experiment.models[self._entries[name]]

    def _tasks_of(self, model: Model) -> dict[str, Input[Prepared]]:
        return {name: items for name, items in self._made.tasks.items() if model.runs(name)}

    def _local_folders(self) -> dict[str, Path]:
        specs = {step.names[0]: step.spec for step in self._graph.of_stage(FINGERPRINT)}
        return {name: Path(own.model.path) for name, own in specs.items() if own and own.located}

    def _fingerprints(self, name: str, model: Model) -> list[Input[Fingerprint]]:
        skipped = self._skipped.append
        return add_fingerprints(self._graph, self._experiment, name, model, self._pins, skipped)

    def _add_models(self) -> None:
        for entry, model in self._experiment.models.items():
            checkpoints = [] if model.responses else self._fingerprints(entry, model)
            checkpoints = self._chosen(entry, checkpoints)
            self._made.models.update({each.names[0]: each for each in checkpoints})
            for name in [each.names[0] for each in checkpoints] or [entry]:
                if self._entries.setdefault(name, entry) != entry:
                    raise ConfigError(f"{self._config.where('models')}: two are called {name}")

    def _chosen(self, entry: str, found: list[Input[Fingerprint]]) -> list[Input[Fingerprint]]:
        """Return those of a model's checkpoints that `only` takes in."""
        names = [each.names[0] for each in found]
        for name in self._experiment.only.models:
            is_checkpoint = name.rpartition("@")[0] == entry and name not in self._experiment.models
            if is_checkpoint and name not in names:
                raise ConfigError(f"{entry} has no checkpoint '{name}'. {suggest(name, names)}")
        return [each for each in found if is_chosen(self._experiment, each.names[0])]

    def _add_requests(self) -> Requests:
        experiment, requests = self._experiment, Requests()
        for name, fingerprint in self._made.models.items():
            model = self._model(name)
            locked = experiment.lock.cells.get(name, {}) if experiment.lock else {}
            for task, items in self._tasks_of(model).items():
                settings = cell_settings(experiment, model, experiment.tasks[task])
                spec = RenderSpec(fingerprint, items, settings, locked.get(task))
                requests[name, task] = add_render(self._graph, experiment, model, spec)
        return requests

    def _plan_spec(self, requests: Requests) -> PlanSpec:
        return PlanSpec(
            models={model: self._made.models[model] for model, _ in requests},
            cells=list(requests.values()),
            tasks=list(self._made.tasks.values()),
            varied={task: list(own) for task, own in self._experiment.ablations().items()},
            store=self._experiment.store,
            shards=self._experiment.shards,
            cache_only=self._experiment.cache_only,
            keep_engine_min=self._experiment.keep_engine_min,
        )

    def _add_round(self, stage: Stage[PlanSpec, Plan], requests: Requests) -> Responses:
        """Add a plan of the requests, and a step that collects each cell's responses."""
        spec = self._plan_spec(requests)
        plan = self._graph.add(stage, (), spec)
        return {cell: add_stored(self._graph, each, plan, spec) for cell, each in requests.items()}

    def _add_external_responses(self) -> Responses:
        tasks = self._experiment.tasks
        return {
            (name, task): add_external(self._graph, name, model, tasks[task], items)
            for name, model in self._experiment.models.items()
            if model.responses
            for task, items in self._tasks_of(model).items()
        }

    def _add_verdicts(self, responses: Responses) -> dict[Names, dict[str, Verdicts]]:
        """Add the second round, in which judges are asked about the first round's responses."""
        experiment, requests, asked = self._experiment, Requests(), []
        for (name, task_name), answers in responses.items():
            task, items = experiment.tasks[task_name], self._made.tasks[task_name]
            for scorer in task.scorer:
                if not (judging := scorer.judging):
                    continue
                judge, tags = (
                    experiment.judge(judging.model),
                    reasoning_tags(self._model(name), task),
                )
                rubric = RubricSpec(items, answers, judging.rubric, tags, judging.system)
                questions = add_rubric(self._graph, scorer.title, rubric)
                settings = judge_settings(experiment, judging)
                spec = RenderSpec(self._judge(judging.model), questions, settings)
                rendered = add_render(self._graph, experiment, judge, spec)
                requests[rendered.names] = rendered
                asked.append((answers.names, scorer.title, rendered.names, reasoning_tags(judge)))
        rulings = self._add_round(PLAN_JUDGES, requests) if requests else {}
        verdicts: dict[Names, dict[str, Verdicts]] = {cell: {} for cell in responses}
        for cell, title, judged, tags in asked:
            verdicts[cell][title] = Verdicts(rulings[judged], tags)
        return verdicts

    def _judge(self, name: str) -> Input[Fingerprint]:
        if name + JUDGE not in self._made.models:
            first, *_ = self._fingerprints(name + JUDGE, self._experiment.judge(name))
            if first.names != (name + JUDGE,):
                raise ConfigError(f"the judge {name} is a sweep. Give it one checkpoint's path")
            self._made.models[name + JUDGE] = first
        return self._made.models[name + JUDGE]

    def _add_scores(self, responses: Responses, verdicts: dict[Names, dict[str, Verdicts]]) -> None:
        graph, made = self._graph, self._made
        for name in self._entries:
            for task_name, items in self._tasks_of(self._model(name)).items():
                model, task = self._model(name), self._experiment.tasks[task_name]
                cell = name, task_name
                spec = ScoreSpec(items, responses[cell], scoring_of(model, task), verdicts[cell])
                cutting = None
                is_one_answer = task.kind == "generate" and not task.made_by.info.converses
                if name in made.models and is_one_answer:
                    cutting = Cutting(made.models[name], self._experiment.store, task.budgets)
                scores = add_score(graph, replace(spec, cutting=cutting))
                add_dataset(graph, model, task, made.models.get(name), scores, spec)
                made.cells.append(CellResults(name, task_name, responses[cell], scores))
