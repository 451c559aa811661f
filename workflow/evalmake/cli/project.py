"""The working directory's config, and the CPU stages that say what it asks of the store."""

import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evalmake.bundle import SNAKEFILE
from evalmake.cli.settings import config_files, layout_of
from evalmake.config.loading import load_config
from evalmake.errors import EvalmakeError
from evalmake.pipeline.judge_jobs import ROUND
from evalmake.receipts import Receipt, read_receipt, require
from evalmake.store.index import Keys
from evalmake.store.request_table import read_keys
from evalmake.system.layout import Layout


@dataclass(frozen=True, slots=True)
class Preview:
    layout: Layout
    plan: Receipt
    judges: Receipt  # the second round's last plan, which only a run can make

    def cells(self) -> Iterator[tuple[str, str, str, Keys]]:
        """Each cell's model, task, model identity and distinct keys."""
        for plan in filter(None, (self.plan, self.judges)):
            for model, task in ((cell["model"], cell["task"]) for cell in plan["cells"]):
                keys = read_keys(self.layout.table("requests", model, task))
                yield model, task, plan["identities"][model], np.unique(keys)


def add_profile_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--profile", help="count the shards as a run with this profile would")


def preview(args: Namespace) -> Preview:
    """Run the stages before generate through Snakemake, so that a real run reuses them."""
    files = config_files(args)
    experiment = load_config(files).experiment
    layout = layout_of(experiment)
    profile = ["--profile", args.profile] if getattr(args, "profile", None) else ["--cores", "all"]
    command = [sys.executable, "-m", "snakemake", str(layout.receipt("preview"))]
    command += ["-s", str(SNAKEFILE), "--configfile", *map(str, files), *profile]
    log = layout.log("preview", "snakemake")
    log.parent.mkdir(parents=True, exist_ok=True)
    done = subprocess.run([*command, "--no-hooks"], capture_output=True, text=True, check=False)
    log.write_text(done.stdout + done.stderr, encoding="utf-8")
    if done.returncode:
        raise EvalmakeError(_cause(done.stdout + done.stderr, log))
    plan, judges = require(layout.receipt("preview")), {}
    for name in experiment.tasks:
        doubts = read_receipt(layout.receipt("prepare", name)).get("notices", [])
        plan["notices"] += [f"{name}: {doubt}" for doubt in doubts]
    if any(scorer.name == "judge" for task in experiment.tasks.values() for scorer in task.scorer):
        plan["notices"].append("A judge's requests are not counted: they depend on the answers.")
        judges = read_receipt(layout.receipt("plan", ROUND))
    return Preview(layout, plan, judges)


def _cause(output: str, log: Path) -> str:
    if "Directory cannot be locked" in output:
        return "a run is going on in this folder. `evalmake status` shows its progress"
    own = [
        line.removeprefix("Error: ").removeprefix("Error ")
        for line in output.splitlines()
        if line.startswith(("Error: ", "Error in ")) and not line.startswith("Error in rule")
    ]
    return "\n".join([*own, f"The full output is in {log}"]) if own else output.strip()
