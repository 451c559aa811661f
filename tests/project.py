"""A user's working directory, driven through the real commands."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from collections import Counter
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import yaml

CHECKOUT = Path(__file__).resolve().parent.parent


def environment(**more):
    """This checkout's package, one thread a process, and no telemetry."""
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(CHECKOUT / "workflow"), os.getenv("PYTHONPATH")])
        ),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "OMP_NUM_THREADS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        **more,
    }


def sums(count, start=0):
    return [
        {"id": f"q{n}", "question": f"What is {n} plus {n * 7 % 100}?", "answer": n + n * 7 % 100}
        for n in range(start, start + count)
    ]


def sums_task(**more):
    """A task for the rows of `sums`, saved as sums.jsonl."""
    return {
        "data": "sums.jsonl",
        "prompt": "Question: {{ question }}\nAnswer:",
        "target": "{{ answer }}",
        "sampling": {"max_tokens": 8},
        "scorer": "number",
    } | more


def wait_for(condition, seconds=300):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def kill_group(process):
    """`kill -9` a process that leads a session of its own, and all in its group."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    generated: int  # how many records the store gained
    log: str  # Snakemake's
    redone: Counter  # how many steps of each stage were done

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def jobs(self):
        """How often each rule was started."""
        return Counter(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):$", self.log, re.M))


class Project:
    def __init__(self, folder, tiny):
        self.folder, self.tiny = folder, tiny
        self.python, self.env = sys.executable, environment()
        self.config = {"models": {}, "tasks": {}, "report": {"figures": False}}
        folder.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.folder / name

    def write_rows(self, name, rows):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    def add_model(self, name, source="a", **settings):
        """Copy one of the tiny checkpoints in, and name it in the config."""
        shutil.copytree(self.tiny / source, self / "models" / name)
        self.config["models"][name] = {
            "path": f"models/{name}",
            "engine": "transformers",
        } | settings

    def add_answers(self, name, task, responses, **settings):
        """A model whose answers were made elsewhere. `responses` has each id's text or texts."""
        rows = [
            {"id": key, "responses" if isinstance(said, list) else "response": said}
            for key, said in responses.items()
        ]
        self.write_rows(f"answers/{name}/{task}.jsonl", rows)
        self.config["models"][name] = {"responses": f"answers/{name}/{{task}}.jsonl"} | settings

    def script(self, code, fails=False):
        """Run Python in the project's folder."""
        self.save()
        return self.call([self.python, "-c", textwrap.dedent(code)], fails)

    def save(self):
        """Write `config`. Set it to None to keep a file that the test wrote itself."""
        if self.config is not None:
            text = yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True)
            (self / "config.yaml").write_text(text)

    def command(self, *arguments):
        self.save()
        snakemake = [self.python, "-m", "snakemake", "-s", str(CHECKOUT / "Snakefile")]
        cores = [] if "--profile" in arguments else ["--cores", "2"]
        return [*snakemake, "--configfile", "config.yaml", *cores, *arguments]

    def run(self, *arguments, fails=False):
        return self.call(self.command(*arguments), fails)

    @contextmanager
    def running(self, *arguments, umask=-1):
        """A run in the background. Whatever is left of it at the end is killed."""
        with (self / "running.log").open("ab") as log:
            process = subprocess.Popen(
                self.command(*arguments),
                cwd=self.folder,
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
                umask=umask,
            )
        try:
            yield process
        finally:
            kill_group(process)

    def finish(self, process):
        assert process.wait(400) == 0, (self / "running.log").read_text()

    def allow_faults(self):
        """See faults/sitecustomize.py."""
        self.env["PYTHONPATH"] += f"{os.pathsep}{CHECKOUT / 'tests' / 'faults'}"

    def jobs_seen(self):
        """With faults allowed: the environment of each attempt that began to generate."""
        file = self / "jobs.jsonl"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def plan(self, *arguments, fails=False):
        words = "plan", "--configfile", "config.yaml", "--json", *arguments
        return json.loads(self.evalmake(*words, fails=fails).stdout)

    def status(self):
        command = [self.python, "-m", "evalmake", "status", "--json"]
        return json.loads(self.call(command).stdout)

    def copy(self, folder):
        """With new times and inodes, as `cp -r` or a clone gives."""
        shutil.copytree(self.folder, folder, copy_function=shutil.copy, symlinks=True)
        other = Project(folder, self.tiny)
        other.config, other.env = deepcopy(self.config), dict(self.env)
        return other

    def evalmake(self, *arguments, fails=False, typed=""):
        self.save()
        return self.call([self.python, "-m", "evalmake", *arguments], fails, typed)

    def call(self, command, fails=False, typed=""):
        before, logs, receipts = len(self.records()), self._logs(), self._receipts()
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, input=typed, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        log = "".join(path.read_text() for path in self._logs() - logs)
        redone = Counter(stage for stage, _ in self._receipts() - receipts)
        generated = len(self.records()) - before
        return Outcome(done.returncode, done.stdout, done.stderr, generated, log, redone)

    def _logs(self):
        return set(self.folder.glob(".snakemake/log/*.log"))

    def _receipts(self):
        work = self / "results/work"
        files = {path: path.relative_to(work).parts[0] for path in work.rglob("*.json")}
        return {
            (stage.removesuffix(".json"), path.read_bytes())
            for path, stage in files.items()
            if stage != "jobs"
        }

    def attempts(self):
        """The record of each generate job, oldest first."""
        files = self.folder.glob(".evalmake/attempts/*.json")
        return sorted((json.loads(file.read_bytes()) for file in files), key=lambda a: a["started"])

    def segments(self):
        store = self / (self.config or {}).get("store", ".evalmake/store")
        return sorted(store.glob("models/*/*.jsonl"))

    def records(self):
        """Every whole record, read without the package's own code."""
        found = []
        for segment in self.segments():
            for line in segment.read_bytes().split(b"\n")[:-1]:
                try:
                    found.append(json.loads(line))
                except ValueError:
                    continue
        return found

    def table(self, name="summary.csv"):
        with (self / "results" / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def value(self, model, task, metric="accuracy"):
        names = model, task, metric
        (row,) = (r for r in self.table() if (r["model"], r["task"], r["metric"]) == names)
        return float(row["value"])

    def samples(self, model, task):
        with pq.ParquetFile(self / "results" / "samples" / model / f"{task}.parquet") as file:
            return file.read().to_pylist()

    def request_lengths(self, model, task):
        file = self / "results/work/render" / model / f"{task}.parquet"
        return pq.read_table(file, columns=["length"])["length"].to_pylist()

    def responses(self, model, task):
        return {(row["id"], row["sample"]): row["response"] for row in self.samples(model, task)}
