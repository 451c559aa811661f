"""Which Snakemake processes run in this folder, and how the last one ended."""

import atexit
import json
import os
import shutil
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil

from evalmake.cluster.queue import DRIVER_JOB, queued_jobs
from evalmake.errors import EvalmakeError
from evalmake.system.atomic import write_json
from evalmake.system.layout import DRIVERS, LAST_RUN

_LOCKS = Path(".snakemake/locks")


@dataclass(slots=True)
class Driver:
    host: str
    pid: int
    started: float
    job_id: str | None
    results: str
    state: str = "running"  # then finished or failed
    ended: float | None = None
    log: str | None = None
    problem: str = ""

    @classmethod
    def this_process(cls, results: Path) -> Self:
        job_id = os.environ.get(DRIVER_JOB) or os.environ.get("SLURM_JOB_ID")
        process = socket.gethostname(), os.getpid(), psutil.Process().create_time()
        return cls(*process, job_id, str(results))

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def is_alive(self) -> bool | None:
        """None if that cannot be told from here."""
        if self.host == socket.gethostname():
            try:
                process = psutil.Process(self.pid)
                is_same = abs(process.create_time() - self.started) < 2
                return bool(is_same and process.status() != psutil.STATUS_ZOMBIE)
            except psutil.Error:
                return False
        if not self.job_id:
            return None
        if self.job_id == os.environ.get(DRIVER_JOB):  # This very job, before it was requeued.
            return False
        try:
            job = queued_jobs().get(self.job_id)
        except EvalmakeError:
            return None
        return job is not None and job.state != "PENDING"

    def record(self, state: str, log: str, problem: str) -> None:
        self.state, self.log, self.problem = state, log, problem
        self.ended = None if state == "running" else time.time()
        with suppress(OSError):
            write_json(LAST_RUN, asdict(self))


def live_drivers() -> list[Driver]:
    return [d for path in DRIVERS.glob("*.json") if (d := Driver.read(path)) and d.is_alive()]


def check_in(driver: Driver) -> bool:
    """Note that this driver runs. Lift the locks of killed ones, and say if there were any."""
    others = {path: Driver.read(path) for path in DRIVERS.glob("*.json")}
    own = DRIVERS.absolute() / f"{driver.host}-{driver.pid}.json"
    write_json(own, asdict(driver))
    atexit.register(own.unlink, missing_ok=True)
    alive = {path: other.is_alive() if other else False for path, other in others.items()}
    locked = any(_LOCKS.glob("*"))
    if locked and (not others or any(state is not False for state in alive.values())):
        return False
    if locked:
        shutil.rmtree(_LOCKS, ignore_errors=True)
    for path in (path for path, state in alive.items() if not state):
        path.unlink(missing_ok=True)
    return locked
