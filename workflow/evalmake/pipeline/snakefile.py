"""One Snakemake process's run of an experiment: all that the Snakefile calls."""

import atexit
import gc
import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn

from evalmake.cluster.compat import oversee_jobs
from evalmake.config.loading import DEFAULT_FILE, load_config
from evalmake.data.pins import Pins
from evalmake.errors import EvalmakeError
from evalmake.pipeline import compat, hooks
from evalmake.pipeline.drivers import Driver
from evalmake.pipeline.head_start import give_head_start
from evalmake.pipeline.jobs import Jobs, Scheduler
from evalmake.pipeline.run import Run
from evalmake.pipeline.standby.launch import start_standbys
from evalmake.stages.export.spec import DATASET
from evalmake.stages.loadtests.spec import LOADTESTS
from evalmake.stages.lock.spec import LOCK
from evalmake.stages.plan.spec import PLAN, PREVIEW
from evalmake.stages.report.spec import FIGURES, REPORT
from evalmake.stages.track.spec import TRACK
from evalmake.stages.workspace import Capacity
from evalmake.system.layout import Layout
from evalmake.system.terminal import say

_DRY_RUN = (
    "A dry run stops at the checkpoint `plan`, which looks the requests up in the store. "
    "`evalmake plan` says what would be generated, and why."
)


class Invocation:
    def __init__(self, snakemake: compat.Snakemake, config: dict[str, Any], checkpoints: Any):
        """Read the config, and work out its steps. A mistake ends the process with a message."""
        self._snakemake, self._checkpoints = snakemake, checkpoints
        self._has_explained_dry_run = False
        try:
            self._open(config)
        except EvalmakeError as error:
            _stop(str(error))
        scheduler = Scheduler(
            snakemake.local_cores,
            self._capacity,
            snakemake.is_forced,
            self._wait_for_checkpoint,
            snakemake.note_new_file,
            self._cannot_write,
        )
        self.jobs, self._at_exit = Jobs(self.run, scheduler), ExitStack()
        atexit.register(self._at_exit.close)  # after the orders have gone, which ends any worker
        atexit.register(shutil.rmtree, self.jobs.folder.absolute(), ignore_errors=True)
        atexit.register(gc.freeze)  # Tearing down Snakemake's modules takes most of a second.
        snakemake.keep_job_details_in_log()

    def all_results(self, wildcards: object) -> list[Path]:
        """Return the inputs of the rule `all`."""
        graph = self.run.graph
        summaries = [s for stage in (REPORT, FIGURES, LOADTESTS) for s in graph.of_stage(stage)]
        rest = [step for stage in (DATASET, LOCK, TRACK) for step in graph.of_stage(stage)]
        others = self.jobs.outputs_of(rest)
        return [*(step.outputs[0] for step in summaries), *others]

    def scoring_job(self, wildcards: Any) -> list[Path]:
        """Return the marker of the job that scores a cell, unless its samples are up to date."""
        return self.jobs.outputs_of([self.run.step("score", wildcards.model, wildcards.task)])

    def on_start(self) -> None:
        self._driver.log = self._snakemake.log_file()
        try:
            rival = self._driver.claim_results()
        except OSError as error:
            self._cannot_write(error)
        if rival and self._snakemake.takes_lock():
            _stop(
                f"a run is going on in this folder: process {rival.pid} on {rival.host}. "
                "`evalmake status` shows its progress. If it has died, run `snakemake --unlock`"
            )
        if self._snakemake.runs_jobs_like_itself():
            self._import_ahead()
        hooks.before_run(self.jobs, self._driver, self._is_preview())

    def on_success(self) -> None:
        compat.cancel_scheduler_timers()
        if not self._is_preview():
            hooks.after_success(self.run, self._driver)

    def on_error(self) -> None:
        compat.cancel_scheduler_timers()
        if not self._is_preview():
            hooks.after_failure(self.run, self._driver)

    def _open(self, config: dict[str, Any]) -> None:
        snakemake = self._snakemake
        files, overrides = snakemake.config_files(), snakemake.config_overrides()
        if snakemake.is_module or (config.get("models") and not files and not overrides):
            files, overrides = [], config  # The host workflow has read the config.
        else:
            files = files or [DEFAULT_FILE]
            snakemake.keep_config_files_from_jobs()
        loaded = load_config(files, overrides)
        layout = Layout(snakemake.results_folder(loaded.experiment.pathvars))
        if snakemake.machine().gpus == 0:
            raise EvalmakeError(
                "no GPU is visible. Check CUDA_VISIBLE_DEVICES, or drop the profile"
            )
        if plugin := sys.modules.get("snakemake_executor_plugin_slurm"):
            oversee_jobs(plugin)
        self.run, self._driver = Run(loaded, layout, Pins()), Driver.this_process(layout.results)
        here = Path.cwd()  # The folder may be moved or copied before `evalmake status` reads these.
        self._driver.config_files = [
            str(file.relative_to(here) if file.is_relative_to(here) else file) for file in files
        ]
        self._driver.overrides = json.loads(json.dumps(overrides, default=str))
        try:
            if self._driver.check_in():
                say("The last run here was killed. Its lock is lifted, and what it stored is kept.")
        except OSError as error:
            self._cannot_write(error)

    def _import_ahead(self) -> None:
        if self._is_preview():
            targets = [self.run.step(PREVIEW.name)]
        else:
            targets = [step for step in self.run.steps.values() if not step.stage.is_plan]
            give_head_start(self.run, self._snakemake.machine())
        start_standbys(self.jobs.duties(targets), self._at_exit)

    def _is_preview(self) -> bool:
        return self._snakemake.targets() == {PREVIEW.name}

    def _capacity(self) -> Capacity:
        machine = self._snakemake.machine()
        side_by_side = self._snakemake.most_cluster_jobs() if machine.on_cluster else machine.gpus
        return Capacity(side_by_side or 1, machine.on_cluster)

    def _wait_for_checkpoint(self, rule: str) -> None:
        if self._snakemake.is_dry_run() and rule == PLAN.name and not self._has_explained_dry_run:
            self._has_explained_dry_run = True
            atexit.register(say, _DRY_RUN)
        getattr(self._checkpoints, rule).get()

    def _cannot_write(self, error: OSError) -> NoReturn:
        if self._snakemake.is_dry_run() or self._is_preview():
            _stop(str(error))
        hooks.cannot_begin(self.run, self._driver, error)


def _stop(message: str) -> NoReturn:
    say(f"Error: {message}")
    sys.exit(1)
