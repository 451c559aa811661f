"""One attempt at a shard. Its file is rewritten as it runs, so a killed attempt leaves one too."""

import json
import socket
import threading
import time
from dataclasses import dataclass, field, fields
from pathlib import Path

from evalmake.system.atomic import write_json
from evalmake.system.layout import ATTEMPTS
from evalmake.system.processes import is_running

RUNNING = ("starting", "generating")
_SILENT_S = 120  # A live attempt is saved each second, but file systems cache and clocks differ.
_CLOCK_LOCK = threading.RLock()  # A thread saves an attempt while another works on it.


@dataclass(slots=True)
class Attempt:
    """The progress, timings and resource use of one try at running a shard."""

    id: str
    plan: str
    shard: str
    group: str
    models: list[str]
    engine: str
    host: str
    pid: int
    started: float  # seconds since the epoch
    updated: float = 0.0
    state: str = "starting"  # then generating, and at last finished, failed or stopped
    device: str | None = None
    gpus: int = 1
    planned: int = 0  # requests that the store lacked when this attempt began
    requests: int = 0  # that it stored
    failures: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    start_s: float = 0.0  # starting the engine, and loading weights and adapters
    generate_s: float = 0.0
    loads: int = 0  # how many checkpoints were loaded in that time
    woke_engine: bool = False  # one that was kept, so that `start_s` is not a start's
    planned_cost: float = 0.0  # in the cost model's seconds, before any correction
    cost: float = 0.0  # of the requests that it stored
    errors: dict[str, str] = field(default_factory=dict)  # by model identity or request key
    clock: str | None = None  # which of `start_s` and `generate_s` is running
    job_id: str | None = None  # Slurm's
    process_start: str | None = None
    clock_read: float = 0.0  # when that clock was last read, by a clock that cannot be stepped
    weight_bytes: int = 0  # of its largest checkpoint
    # Sampled about once a second, and None where they could not be read.
    cpu_s: float | None = None
    peak_memory_bytes: int | None = None
    memory_limit_bytes: int | None = None
    gpu_util_percent: float | None = None  # the mean over time and GPUs
    generate_gpu_util_percent: float | None = None  # the same, without the start-up
    peak_gpu_memory_bytes: int | None = None  # on the fullest GPU
    energy_j: float | None = None  # of all its GPUs, with the start-up

    @property
    def outcome(self) -> str:
        """Return the state, or "killed" if the process ended without recording one."""
        if self.state not in RUNNING:
            return self.state
        if self.host == socket.gethostname():
            return self.state if is_running(self.pid, self.process_start) else "killed"
        return "killed" if time.time() - self.updated > _SILENT_S else self.state

    @property
    def log(self) -> Path:
        return ATTEMPTS / f"{self.id}.log"

    def switch_clock(self, clock: str | None) -> None:
        """Add the time since the last update to the running clock, and start another."""
        with _CLOCK_LOCK:
            now = time.monotonic()
            if self.clock:
                setattr(self, self.clock, getattr(self, self.clock) + now - self.clock_read)
            self.updated, self.clock_read, self.clock = time.time(), now, clock

    def save(self) -> None:
        with _CLOCK_LOCK:
            self.switch_clock(self.clock)
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        write_json(ATTEMPTS / f"{self.id}.json", values | {"errors": dict(self.errors)})


def read_attempt(attempt_id: str) -> Attempt | None:
    known = {each.name for each in fields(Attempt)}
    try:
        values = json.loads((ATTEMPTS / f"{attempt_id}.json").read_bytes())
        return Attempt(**{key: values[key] for key in values if key in known})
    except (OSError, ValueError, TypeError):
        return None  # A power cut can empty one, and that should stop nothing.


def read_attempts() -> list[Attempt]:
    """Return every attempt made in this working directory, oldest first."""
    attempts = filter(None, (read_attempt(path.stem) for path in ATTEMPTS.glob("*.json")))
    return sorted(attempts, key=lambda attempt: attempt.started)
