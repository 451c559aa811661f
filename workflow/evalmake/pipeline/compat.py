"""All that touches Snakemake's private parts, such as the attributes of `workflow`."""

import shutil
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any

from evalmake.cluster.resources import Machine
from evalmake.system.versions import check_version

FITS = ">=9.27,<10"
_LOCKS = Path(".snakemake/locks")
# It sets each of these to a job's threads.
THREAD_VARIABLES = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")),
    "VECLIB_MAXIMUM_THREADS",
)


class Snakemake:
    """Much of this is known only after the Snakefile is parsed, so ask late."""

    def __init__(self, workflow: Any) -> None:
        import snakemake

        check_version("snakemake", snakemake.__version__, FITS)
        self._workflow = workflow
        self.is_main_process: bool = workflow.is_main_process
        self.is_module = not workflow.modifier.is_main_snakefile()

    def uses_conda(self) -> bool:
        methods = self._workflow.deployment_settings.deployment_method
        return any(method.name == "CONDA" for method in methods)

    def runs_jobs_like_itself(self) -> bool:
        """Return whether jobs run on this machine, and in this process's Python environment."""
        methods = self._workflow.deployment_settings.deployment_method
        return not (methods or self.machine().on_cluster)

    def machine(self) -> Machine:
        on_cluster = self._workflow.non_local_exec or not self.is_main_process
        gpus = None if on_cluster else self._workflow.global_resources.get("gpu").value
        return Machine(on_cluster, self._workflow.resource_settings.cores or 1, gpus)

    def local_cores(self) -> int:
        machine = self.machine()
        local = self._workflow.resource_settings.local_cores if machine.on_cluster else None
        return local or machine.cores

    def most_cluster_jobs(self) -> int | None:
        return self._workflow.resource_settings.nodes  # type: ignore[no-any-return]

    def log_file(self) -> str:
        return str(next(iter(self._workflow.logger_manager.get_logfile()), ""))

    def targets(self) -> set[str]:
        settings = self._workflow.dag_settings
        return set(map(str, settings.targets)) if settings else set()

    def is_forced(self, rule: str, outputs: Collection[Path]) -> bool:
        settings = self._workflow.dag_settings
        forced = {*map(str, settings.forcerun), *(self.targets() if settings.forcetargets else ())}
        return bool(settings.forceall or (forced and forced & {rule, *map(str, outputs)}))

    def note_new_file(self, path: Path) -> None:
        """Snakemake lists a folder once, and takes a file that came later for a missing one."""
        if (cache := self._workflow.iocache).active:
            cache.exists_local[str(path)] = True

    def is_dry_run(self) -> bool:
        return bool(self._workflow.output_settings.dryrun)

    def takes_lock(self) -> bool:
        return bool(self._workflow.execution_settings.lock)

    def config_files(self) -> list[Path]:
        return list(self._workflow.config_settings.configfiles)

    def config_overrides(self) -> dict[str, Any]:
        from evalmake.config.overrides import read_overrides

        settings = self._workflow.config_settings
        return read_overrides(dict(settings.config), settings.config_args or ())

    def keep_config_files_from_jobs(self) -> None:
        """Each cluster job would load them again, and die if one were being edited just then."""
        self._workflow.config_settings.configfiles = []

    def results_folder(self, pathvars: dict[str, str]) -> Path:
        return results_folder(pathvars, self._workflow.pathvars)

    def keep_job_details_in_log(self) -> None:
        """Keep each job's files off the terminal, unless `--verbose` or `-p` asks."""
        from snakemake.logging import logger
        from snakemake_interface_logger_plugins.common import LogEvent

        settings = self._workflow.output_settings
        if settings.verbose or settings.printshellcmds or settings.dryrun or self.is_module:
            return
        details = (LogEvent.JOB_INFO, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED)

        def is_shown(record: Any) -> bool:
            if getattr(record, "event", None) == LogEvent.PROGRESS:  # at each tenth of the jobs
                return bool(
                    10 * record.done // record.total > 10 * (record.done - 1) // record.total
                )
            is_chatter = str(record.msg).startswith(("Select jobs", "Touching output"))
            return getattr(record, "event", None) not in details and not is_chatter

        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(is_shown)


def results_folder(pathvars: dict[str, str], known: Any = None) -> Path:
    """Return what `<results>` stands for, with the config's `pathvars` laid over the known ones."""
    from snakemake.pathvars import Pathvars

    known = known or Pathvars.with_defaults()
    known.update(Pathvars.from_config({"pathvars": pathvars}))
    return Path(known.apply("<results>"))


def is_locked() -> bool:
    return any(_LOCKS.glob("*"))


def unlock() -> None:
    shutil.rmtree(_LOCKS, ignore_errors=True)


def cancel_scheduler_timers() -> None:
    """The scheduler sets a timer after each job, and Python would wait for the last."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "JobScheduler." in repr(thread.function):
            thread.cancel()
