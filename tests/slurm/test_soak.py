"""Two hundred seeded faults on a real Slurm. No stored record is lost, repeated or misread."""

import json
import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
import pytest

from project import sums, sums_task
from slurm.runs import SLURM

pytestmark = [pytest.mark.slow, pytest.mark.soak]
FAULTS = 200


class Soak:
    """Each fault returns whether it found anything to act on."""

    def __init__(self, project, cluster):
        self.project, self.cluster, self.random = project, cluster, random.Random(0)
        self.stack = ExitStack()
        self.start()

    def start(self, *arguments):
        self.stack.close()
        self.driver = self.stack.enter_context(self.project.running(*SLURM, *arguments))

    def kill_the_driver(self):
        self.start(*self.random.choice([(), ("--forceall",)]))
        return True

    def kill_the_driver_and_tear_a_receipt(self):
        self.stack.close()
        found = self.tear(self.project.folder.glob("results/work/*/**/*.json"))
        self.start()
        return found

    def kill_a_job(self):
        for attempt in self.one_of(self.attempts(alive=True)):
            with suppress(ProcessLookupError):
                os.kill(attempt["pid"], signal.SIGKILL)
                return True
        return False

    def requeue(self):
        return self.to_a_job("scontrol", "requeue")

    def cancel(self):
        return self.to_a_job("scancel")

    def warn_of_the_time_limit(self):
        return self.to_a_job("scancel", "--signal=URG")

    def tear_a_file_of_parts(self):
        return self.tear(self.project.folder.glob(".evalmake/store/parts/models/*/*.jsonl"))

    def tear_an_attempt(self):
        ended = [attempt["id"] for attempt in self.attempts(alive=False)]
        return self.tear(self.project / f".evalmake/attempts/{name}.json" for name in ended)

    def leave_half_a_record(self):
        """As a job does that dies in mid-write."""
        alive = {attempt["id"].encode() for attempt in self.attempts(alive=True)}
        texts = {path: path.read_bytes() for path in self.project.segments()}
        ended = [p for p, text in texts.items() if text and not any(a in text for a in alive)]
        for path in self.one_of(ended):
            line = texts[path].split(b"\n")[1]
            with path.open("ab") as file:
                return file.write(b"\n" + line[: self.random.randrange(1, len(line))])
        return False

    def to_a_job(self, *command):
        for job in self.one_of(self.cluster.jobs("--states=RUNNING")):
            self.cluster.ask(*command, job, check=False)
            return True
        return False

    def tear(self, paths):
        for path in self.one_of(sorted(paths)):
            with suppress(FileNotFoundError):
                os.truncate(path, int(path.stat().st_size * self.random.random()))
                return True
        return False

    def one_of(self, values):
        return [self.random.choice(values)] if values else []

    def attempts(self, alive):
        found = []
        for path in sorted(self.project.folder.glob(".evalmake/attempts/*.json")):
            with suppress(ValueError):
                attempt = json.loads(path.read_bytes())
                if self.is_alive(attempt) == alive:
                    found.append(attempt)
        return found

    def is_alive(self, attempt):
        with suppress(psutil.Error):
            words = " ".join(psutil.Process(attempt["pid"]).cmdline())
            return f"{attempt['plan']}/{attempt['shard']}" in words
        return False


KINDS = [
    *(Soak.kill_the_driver, Soak.kill_the_driver_and_tear_a_receipt, Soak.kill_a_job),
    *(Soak.requeue, Soak.cancel, Soak.warn_of_the_time_limit),
    *(Soak.tear_a_file_of_parts, Soak.tear_an_attempt, Soak.leave_half_a_record),
]


def answers(project):
    return [(r["key"], r["text"], r["tokens"], r["finish_reason"]) for r in project.records()]


def test_soak(sweep, cluster, site):
    sampling = {"max_tokens": 16, "temperature": 1.0, "n": 2}
    sweep.write_rows("sums.jsonl", sums(100))
    sweep.config |= {"deterministic": True, "shards": {"count": 3}}
    sweep.config["tasks"]["sums"] = sums_task(sampling=sampling)
    sweep.run()
    right, samples = sorted(answers(sweep)), sweep.samples("a", "sums")
    site(mem_mb=1000, runtime=60)
    (sweep / "slow_steps").touch()
    shutil.rmtree(sweep / ".evalmake/store")
    soak, done, kept = Soak(sweep, cluster), Counter(), []
    with soak.stack:
        while done.total() - done["runs finished"] < FAULTS:
            time.sleep(soak.random.uniform(0.5, 7))
            if soak.driver.poll() == 0:
                assert sorted(answers(sweep)) == right and sweep.samples("a", "sums") == samples
                shutil.rmtree(sweep / ".evalmake/store")
                done["runs finished"], kept = done["runs finished"] + 1, []
            if soak.driver.poll() is not None:
                soak.start()
            fault = soak.random.choice(KINDS)
            done[fault.__name__] += bool(fault(soak))
            stored = answers(sweep)
            assert all(each in stored for each in kept), "lost"
            assert len({key for key, *_ in stored}) == len(stored), "repeated"
            assert all(each in right for each in stored), "misread"
            kept = stored
    (sweep / "slow_steps").unlink()
    sweep.run(*SLURM)
    assert sorted(answers(sweep)) == right and sweep.samples("a", "sums") == samples
    print(dict(done))
