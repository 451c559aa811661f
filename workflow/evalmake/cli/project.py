"""The working directory's config, and the CPU stages that say what it asks of the store."""

import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evalmake.bundle import SNAKEFILE
from evalmake.cli.settings import config_files, layout_of, open_run
from evalmake.config.loading import load_config
from evalmake.errors import EvalmakeError
from evalmake.pipeline.run import Run
from evalmake.stages.plan.spec import PLAN_JUDGES, PREVIEW, Plan
from evalmake.stages.render.spec import RENDER
from evalmake.stages.report.spec import REPORT
from evalmake.store.index import Keys
from evalmake.store.request_table import read_keys


@dataclass(frozen=True, slots=True)
class Preview:
    """A config's steps and its plan, after the CPU stages have run and before any generation."""

    run: Run
    plan: Plan

    def cells(self) -> Iterator[tuple[str, str, str, Keys]]:
        """Yield each rendered cell's model, task, model identity and distinct keys.

        A judge's cells are rendered only by a run, since they depend on the answers.
        """
        results = self.run.results()
        for step in self.run.graph.of_stage(RENDER):
            if step.receipt in self.run.current:
                model, task = step.names
                keys = np.unique(read_keys(step.output.table))
                yield model, task, results.read(step.output).identity, keys


def add_profile_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--profile", help="count the shards as a run with this profile would")


def preview(args: Namespace) -> Preview:
    """Run the stages before generate through Snakemake, so that a real run reuses them."""
    files = config_files(args)
    layout = layout_of(load_config(files).experiment)
    profile = ["--profile", args.profile] if getattr(args, "profile", None) else ["--cores", "all"]
    command = [sys.executable, "-m", "snakemake", PREVIEW.name]
    command += ["-s", str(SNAKEFILE), "--configfile", *map(str, files), *profile]
    log = layout.log("preview", "snakemake")
    log.parent.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    log.write_text(done.stdout + done.stderr, encoding="utf-8")
    if done.returncode:
        raise EvalmakeError(_cause(done.stdout + done.stderr, log))
    run = open_run(args)
    plan = run.results().read(run.step(PREVIEW.name).output)
    plan.notices.extend(run.step(REPORT.name).spec.outline.skipped)
    if run.graph.of_stage(PLAN_JUDGES):
        plan.notices.append("A judge's requests are not counted: they depend on the answers.")
    return Preview(run, plan)


def _cause(output: str, log: Path) -> str:
    if "Directory cannot be locked" in output:
        return "a run is going on in this folder. `evalmake status` shows its progress"
    own = [
        line.removeprefix("Error: ").removeprefix("Error ")
        for line in output.splitlines()
        if line.startswith(("Error: ", "Error in ")) and not line.startswith("Error in rule")
    ]
    return "\n".join([*own, f"The full output is in {log}"]) if own else output.strip()
