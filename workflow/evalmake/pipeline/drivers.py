"""Which Snakemake processes run in this folder, and how the last one ended."""

import atexit
import json
import os
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from evalmake.cluster.queue import DRIVER_JOB, queued_jobs
from evalmake.errors import EvalmakeError
from evalmake.pipeline import compat
from evalmake.system.atomic import write_json
from evalmake.system.layout import DRIVERS, LAST_RUN
from evalmake.system.processes import is_running, start_of

# The last run's file is given this name, which needs no free space, if it cannot be rewritten.
_UNRECORDED = LAST_RUN.with_suffix(".unrecorded")


@dataclass(slots=True)
class Driver:
    host: str
    pid: int
    started: float
    job_id: str | None
    results: str
    state: str = "starting"  # then running, and at last finished or failed
    ended: float | None = None
    log: str | None = None
    problem: str = ""
    process_start: str | None = None
    # What its config was read from.
    config_files: list[str] = field(default_factory=list)
    overrides: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def this_process(cls, results: Path) -> Self:
        job_id = os.environ.get(DRIVER_JOB) or os.environ.get("SLURM_JOB_ID")
        process = socket.gethostname(), os.getpid(), time.time()
        return cls(*process, job_id, str(results), process_start=start_of(os.getpid()))

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def is_alive(self) -> bool | None:
        """Return None if that cannot be told from here."""
        if self.host == socket.gethostname():
            return is_running(self.pid, self.process_start)
        if not self.job_id:
            return None
        if self.job_id == os.environ.get(DRIVER_JOB):  # This very job, before it was requeued.
            return False
        try:
            job = queued_jobs().get(self.job_id)
        except EvalmakeError:
            return None
        return job is not None and job.state != "PENDING"

    def check_in(self) -> bool:
        """Note that this driver exists. Return whether a killed one's lock was lifted."""
        others = self._others()
        write_json(self._file, asdict(self))
        atexit.register(self._file.unlink, missing_ok=True)
        alive = {path: other.is_alive() if other else False for path, other in others.items()}
        locked = compat.is_locked()
        if locked and (not others or any(state is not False for state in alive.values())):
            return False
        if locked:
            compat.unlock()
        for path in (path for path, state in alive.items() if not state):
            path.unlink(missing_ok=True)
        return locked

    def claim_results(self) -> "Driver | None":
        """Say that this driver now runs jobs, and return any other that does for its results."""
        self.state = "running"
        write_json(self._file, asdict(self))
        return self.rival()

    def rival(self) -> "Driver | None":
        for other in filter(None, self._others().values()):
            is_at_work = (other.state, other.results) == ("running", self.results)
            if is_at_work and other.is_alive() is not False:
                return other
        return None

    def record(self, state: str, problem: str = "") -> None:
        """Save this as the last run."""
        self.state, self.problem = state, problem
        self.ended = None if state == "running" else time.time()
        try:
            write_json(LAST_RUN, asdict(self))
            _UNRECORDED.unlink(missing_ok=True)
        except OSError:
            with suppress(OSError):
                LAST_RUN.replace(_UNRECORDED)

    @property
    def _file(self) -> Path:
        return DRIVERS.absolute() / f"{self.host}-{self.pid}.json"

    def _others(self) -> dict[Path, "Driver | None"]:
        files = (path for path in DRIVERS.glob("*.json") if path.name != self._file.name)
        return {path: Driver.read(path) for path in files}


def last_driver() -> Driver | None:
    if not (driver := Driver.read(LAST_RUN)) and (driver := Driver.read(_UNRECORDED)):
        driver.state, driver.log = "failed", None
        driver.problem = f"A later run could not write {LAST_RUN}. Is the disk full?"
    return driver


def live_drivers() -> list[Driver]:
    return [d for path in DRIVERS.glob("*.json") if (d := Driver.read(path)) and d.is_alive()]
