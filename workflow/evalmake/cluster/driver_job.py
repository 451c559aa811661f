"""The workflow's driver as a Slurm job, which requeues itself at each time limit."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Self

import psutil
import submitit

from evalmake.cluster.queue import DRIVER_JOB
from evalmake.system.atomic import write_json
from evalmake.system.layout import SUBMITTED


@dataclass(frozen=True, slots=True)
class Submission:
    """The Slurm job that `evalmake submit` started for this folder."""

    job_id: str
    log: str
    time: float

    def write(self) -> None:
        write_json(SUBMITTED / "job.json", asdict(self))

    @classmethod
    def latest(cls) -> Self | None:
        try:
            return cls(**json.loads((SUBMITTED / "job.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def exit_code(self) -> int | None:
        try:
            return int(json.loads((SUBMITTED / f"{self.job_id}.exit").read_bytes()))
        except (OSError, ValueError):
            return None


class DriverJob(submitit.helpers.Checkpointable):  # type: ignore[misc]
    """Runs Snakemake inside a Slurm job, and records its exit code.

    A requeue saves no state: the new driver finds the store, and the jobs still in the queue.
    """

    def __call__(self, command: list[str]) -> None:
        job_id = os.environ["SLURM_JOB_ID"]
        # The jobs that it submits must not inherit this job's size.
        kept = {
            name: value
            for name, value in os.environ.items()
            if name == "SLURM_CONF" or not name.startswith(("SLURM_", "SRUN_", "SUBMITIT_"))
        }
        # Slurm's warning goes to every process of the job, and is meant for this one alone.
        driver = subprocess.Popen(
            command,
            env=kept | {DRIVER_JOB: job_id},
            preexec_fn=lambda: signal.signal(signal.SIGUSR2, signal.SIG_IGN),
        )
        # On TERM, Snakemake would wait for its jobs, and then call the run failed.
        signal.signal(signal.SIGTERM, lambda *_: _abandon(driver))
        try:
            code = driver.wait()
        finally:
            _kill(driver)
        write_json(SUBMITTED / f"{job_id}.exit", code)
        if code:
            raise SystemExit(code)


def _abandon(driver: "subprocess.Popen[bytes]") -> None:
    _kill(driver)
    raise SystemExit(128 + signal.SIGTERM)


def _kill(driver: "subprocess.Popen[bytes]") -> None:
    """Kill it and its children. Under `evalmake watch`, Snakemake is one of those."""
    if driver.returncode is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(driver.pid)
            for process in (parent, *parent.children()):
                process.kill()
