"""One config's steps, and which of them are up to date."""

import json
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from evalmake.config.loading import Config
from evalmake.data.pins import Pins
from evalmake.errors import ConfigError, suggest
from evalmake.pipeline.code_hash import code_hash, libraries_hash
from evalmake.pipeline.graph import add_experiment
from evalmake.stages.prepare.spec import examples_on_hub
from evalmake.stages.receipts import Receipt, to_json
from evalmake.stages.report.spec import REPORT
from evalmake.stages.steps import UNHASHED, Graph, Stage, Step
from evalmake.stages.workspace import Results
from evalmake.store.folder import Store
from evalmake.system.digests import digest
from evalmake.system.layout import Layout


class Run:
    def __init__(self, config: Config, layout: Layout, pins: Pins) -> None:
        self._config = config
        self.experiment, self.layout, self.pins = config.experiment, layout, pins
        Store(Path(self.experiment.store))  # A store of a later format stops the run here.
        self.graph = Graph(layout)
        add_experiment(self.graph, config, pins)
        self.steps = self.graph.steps
        self.recipes = {str(receipt): _recipe(step) for receipt, step in self.steps.items()}
        # The receipts of the steps that were up to date when the run began.
        self.current: dict[Path, Receipt] = {}
        for path, step in self.steps.items():
            if receipt := self._receipt_if_current(step):
                self.current[path] = receipt

    def results(self) -> Results:
        """Return a reader of the steps' results."""
        return Results(self.layout, self.recipes)

    def notices(self) -> list[str]:
        """Return what the user should know before any job runs."""
        examples = (examples_on_hub(self._config, task) for task in self.experiment.tasks)
        return [*self.step(REPORT.name).spec.outline.skipped, *filter(None, examples)]

    def step(self, stage: str, *names: str) -> Step:
        if step := self.steps.get(self.layout.receipt(stage, *names)):
            return step
        known = ("/".join(each.names) for each in self.steps.values() if each.stage.name == stage)
        name = "/".join(names)
        raise ConfigError(f"the config has nothing to {stage} for '{name}'. {suggest(name, known)}")

    def is_current(self, stage: Stage[Any, Any], *names: str) -> bool:
        return self.layout.receipt(stage.name, *names) in self.current

    def _receipt_if_current(self, step: Step) -> Receipt | None:
        """A step is up to date if nothing that it was made from, or that it made, has changed."""
        if step.stage.is_plan or not all(each in self.current for each in step.inputs):
            return None
        receipt = Receipt.read(step.receipt)
        if not receipt or receipt.recipe != self.recipes[str(step.receipt)]:
            return None
        stamps = {str(each): self.current[each].stamp for each in step.inputs}
        outputs = () if receipt.is_unavailable else step.outputs
        is_whole = receipt.is_intact() and all(output.exists() for output in outputs)
        return receipt if receipt.inputs == stamps and is_whole else None


def _recipe(step: Step) -> str:
    """Return a hash of a step's spec and its stage's code. The order of keys counts."""
    if step.spec is None:
        return digest(step.problem)
    unhashed = {each.name for each in fields(step.spec) if each.metadata == UNHASHED}
    return digest(_code(step.stage.entry_point), json.dumps(to_json(step.spec, unhashed)))


@cache
def _code(entry_point: str) -> tuple[str, str]:
    return code_hash(entry_point), libraries_hash(entry_point)
