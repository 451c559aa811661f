"""An engine that starts at once, notes what it is asked in `calls`, and can be made to fail.

wake_fails   waking raises, as when another program has taken the GPU's memory
dies         a woken engine's process is killed in mid-job
slow         each answer takes a tenth of a second
"""

import os
import signal
import time
from pathlib import Path

from evalmake.engines.registry import EngineInfo, Speed
from evalmake.store.requests import Generation

ENGINE = EngineInfo(
    start="sleepy_engine:Sleepy",
    preload="sleepy_engine:preload",
    can_sleep=True,
    speed=Speed(1.0, prompt=(1e-6, 0), output=(1e-6, 0)),
    sampling_keys=frozenset({"max_tokens", "stop"}),
)


def install(project):
    site = project.folder.parent / "site"
    (about := site / "sleepy-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: sleepy\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[evalmake.engines]\nsleepy = sleepy_engine:ENGINE\n")
    (site / "sleepy_engine.py").write_text(Path(__file__).read_text())
    project.env["PYTHONPATH"] += os.pathsep + str(site)


def take_calls(project):
    """What was asked since the last look, with a letter for each process: "a start"."""
    lines = [line.split() for line in (project / "calls").read_text().splitlines()]
    (project / "calls").write_text("")
    pids = list(dict.fromkeys(pid for pid, _ in lines))
    return [f"{'abcd'[pids.index(pid)]} {call}" for pid, call in lines]


def _note(call):
    with Path("calls").open("a") as file:
        print(os.getpid(), call, file=file)


def preload(deterministic):
    _note("preload")


class Sleepy:
    def __init__(self, model, workload):
        _note("start")
        Path("shared_tokens").write_text(str(workload.shared_tokens))
        self.made_by, self._has_slept = {"engine": "sleepy 1.0", "device": "cpu"}, False

    def run(self, requests):
        for number, request in enumerate(requests):
            if self._has_slept and number == 2 and Path("dies").exists():
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.1 * Path("slow").exists())
            yield request and Generation(request.key, "Yawn", [7], "stop")

    def sleep(self):
        self._has_slept = True

    def wake(self, model, workload):
        _note("wake")
        if Path("wake_fails").exists():
            raise RuntimeError("CUDA out of memory")

    def close(self):
        pass
