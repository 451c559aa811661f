"""The one place that touches Snakemake's `workflow` object, whose attributes are internal."""

import atexit
import gc
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalmake.bundle import PACKAGE
from evalmake.cluster.local_gpus import SHARE_GPUS
from evalmake.cluster.requeue import OWN_JOB
from evalmake.cluster.resources import Machine
from evalmake.errors import EvalmakeError
from evalmake.system.digests import digest
from evalmake.system.imports import collect_seldom
from evalmake.system.layout import STATE
from evalmake.system.terminal import say

if TYPE_CHECKING:
    from evalmake.pipeline.run import Run


def python_module(workflow: Any, module: str) -> str:
    """The shell words that run a module of this very package, installed or not."""
    python, folder = sys.executable, PACKAGE.parent
    if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
        python, folder = "python", _package_alone()
    words = [f"PYTHONPATH={shlex.quote(str(folder))}${{PYTHONPATH:+:$PYTHONPATH}}"]
    if not workflow.is_main_process:
        words.append(f"{OWN_JOB}=1")
    elif machine(workflow).gpus:
        words.append(f"{SHARE_GPUS}=1")
    return " ".join(["env", *words, shlex.quote(python), "-P", "-m", module])


def _package_alone() -> Path:
    """A folder with this package and none of its neighbours, which would hide an environment's."""
    link = STATE.absolute() / "package" / digest(str(PACKAGE))[:8] / PACKAGE.name
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(PACKAGE)
    return link.parent


def machine(workflow: Any) -> Machine:
    """The driver learns of its executor only after the Snakefile is parsed. So ask late."""
    on_cluster = workflow.non_local_exec or not workflow.is_main_process
    gpus = None if on_cluster else workflow.global_resources.get("gpu").value
    return Machine(on_cluster, workflow.resource_settings.cores or 1, gpus)


def log_file(workflow: Any) -> str:
    return str(next(iter(workflow.logger_manager.get_logfile()), ""))


def open_run(workflow: Any, config: dict[str, Any]) -> "Run":
    """Read the config, and work out the run's jobs. A mistake ends the process with a message."""
    collect_seldom()
    from snakemake.pathvars import Pathvars

    from evalmake.config.loading import DEFAULT_FILE, load_config
    from evalmake.config.overrides import read_overrides
    from evalmake.pipeline.run import Run
    from evalmake.system.layout import Layout

    settings = workflow.config_settings
    files, overrides = list(settings.configfiles) or [DEFAULT_FILE], dict(settings.config)
    if not workflow.modifier.is_main_snakefile() or (
        config.get("models") and not settings.configfiles and not overrides
    ):
        files, overrides = [], config  # As a module, or included after the host's own `configfile`.
    else:
        # Each cluster job would load the file again, and die if it were being edited just then.
        settings.configfiles = []
    try:
        if files:
            overrides = read_overrides(overrides, settings.config_args or ())
        loaded = load_config(files, overrides)
        workflow.pathvars.update(Pathvars.from_config({"pathvars": loaded.experiment.pathvars}))
        layout = Layout(Path(workflow.pathvars.apply("<results>")))
        _prepare_driver(workflow, layout.results)
        return Run(loaded, layout, lambda: _slots(workflow), say)
    except EvalmakeError as error:
        say(f"Error: {error}")
        sys.exit(1)


def _prepare_driver(workflow: Any, results: Path) -> None:
    from evalmake.cluster.statuses import watch_for_lost_jobs
    from evalmake.pipeline.drivers import Driver, check_in

    atexit.register(gc.freeze)  # Tearing down Snakemake's modules takes most of a second.
    if machine(workflow).gpus == 0:
        raise EvalmakeError("no GPU is visible. Check CUDA_VISIBLE_DEVICES, or drop the profile")
    if check_in(Driver.this_process(results)):
        say("The last run here was killed. Its lock is lifted, and what it stored is kept.")
    if plugin := sys.modules.get("snakemake_executor_plugin_slurm"):
        watch_for_lost_jobs(plugin)


def _slots(workflow: Any) -> dict[str, Any]:
    here = machine(workflow)
    side_by_side = workflow.resource_settings.nodes if here.on_cluster else here.gpus
    return {"side_by_side": side_by_side or 1, "on_cluster": here.on_cluster}
