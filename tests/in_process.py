"""Run a config of `responses:` models in this process, at a fraction of Snakemake's cost."""

import csv
import json
from contextlib import chdir
from pathlib import Path

import yaml

from evalmake.config.loading import load_config
from evalmake.data.pins import Pins
from evalmake.pipeline.orders import Order
from evalmake.pipeline.run import Run
from evalmake.pipeline.worker import Worker
from evalmake.stages.report.cells import read_evidence
from evalmake.stages.report.findings import analyse
from evalmake.stages.report.outputs import write_report
from evalmake.stages.workspace import Capacity
from evalmake.system.layout import Layout


class Answered:
    """An experiment in which each model is right on the items that a test says."""

    def __init__(self, folder):
        self.folder, self.config = folder, {"models": {}, "tasks": {}, "report": {}}

    def write_rows(self, name, rows):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    def add_task(self, name, numbers, **settings):
        """Each item asks for one of the numbers. Its id is its place."""
        rows = [{"id": at, "question": f"Say {n}", "answer": n} for at, n in enumerate(numbers)]
        self.write_rows(f"{name}.jsonl", rows)
        task = {"data": f"{name}.jsonl", "prompt": "{{ question }}", "target": "{{ answer }}"}
        self.config["tasks"][name] = task | {"scorer": "number", "extends": None} | settings

    def answer(self, model, task, rights, **settings):
        data = (self.folder / f"{task.partition('@')[0]}.jsonl").read_text().splitlines()
        rows = [
            {"id": row["id"], "response": str(row["answer"] if right else -1)}
            for row, right in zip(map(json.loads, data), rights, strict=False)
        ]
        self.write_rows(f"answers/{model}/{task}.jsonl", rows)
        self.config["models"][model] = {"responses": f"answers/{model}/{{task}}.jsonl"} | settings

    def load(self):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        with chdir(self.folder):
            return Run(load_config([Path("config.yaml")]), Layout(Path("results")), Pins())

    def report(self, **settings):
        """Score what is not scored yet, and write the report with these further settings."""
        self.config["report"] |= settings
        run = self.load()
        with chdir(self.folder):
            for stage in ("prepare", "collect", "score"):
                steps = [s for s in run.steps.values() if s.stage.name == stage]
                if steps := [step for step in steps if step.receipt not in run.current]:
                    order = Order.of(run, steps, Capacity())
                    Worker(order, run.layout.log(stage)).do(order.steps)
            spec = run.step("report").spec
            findings = analyse(run.layout, spec.outline, read_evidence(spec, run.results(), {}))
            write_report(findings)
        return findings

    def text(self, name):
        return (self.folder / "results" / name).read_text()

    def table(self, name, **wanted):
        rows = csv.DictReader(self.text(name).splitlines())
        return [row for row in rows if wanted.items() <= row.items()]
