"""Run the workflow again whenever a sweep gains a finished checkpoint."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalmake.api.launch import Launch, environment
from evalmake.api.selection import checked_config
from evalmake.cluster.queue import queued_jobs
from evalmake.errors import EvalmakeError, some
from evalmake.models.sweeps import holding
from evalmake.models.sweeps.arrivals import Marks, Sweeps, sweep_patterns
from evalmake.models.sweeps.checkpoints import checkpoints_of
from evalmake.stages.collect.spec import COLLECT
from evalmake.stages.fingerprint.spec import FINGERPRINT, Fingerprint
from evalmake.stages.receipts import Receipt, last_result
from evalmake.system.file_hashes import Mark, mark
from evalmake.system.file_locks import claim
from evalmake.system.layout import HELD
from evalmake.system.processes import is_running, start_of
from evalmake.system.terminal import say


@dataclass(frozen=True, slots=True)
class Until:
    """When to stop, once all that has been saved is evaluated. Any one of these is enough."""

    file: Path | None = None  # exists
    process: int | None = None  # has ended
    job: str | None = None  # has left Slurm's queue
    idle_min: float | None = None  # have passed with no new checkpoint


class Watcher:
    def __init__(
        self, launch: Launch, command: Sequence[str], until: Until, every_s: float, most_held: int
    ) -> None:
        self._launch, self._command, self._until, self._every_s = launch, command, until, every_s
        self._config, self._config_marks = launch.config, self._marks_of_config()
        self._sweeps = Sweeps(sweep_patterns(launch.config), most_held)
        self._process_start = start_of(until.process) if until.process else None
        self._code: int | None = None  # of the last run
        self._evaluated: dict[str, Marks] = {}  # the checkpoints as the last run found them

    def run(self) -> int:
        """Watch until it is time to stop, and return the exit status of the last run."""
        self._wait_for_other_watcher()
        say(f"watch: waiting for checkpoints in {some(self._sweeps.patterns.values())}")
        gained = time.monotonic()
        while True:
            has_ended = self._has_ended(gained)
            self._sweeps.look(has_ended)
            if self._is_due(has_ended):
                self._run_once()
                gained = gained if has_ended else time.monotonic()
            elif has_ended:
                break
            else:
                time.sleep(self._every_s)
        if self._code is None:
            raise EvalmakeError(f"no checkpoint came in {some(self._sweeps.patterns.values())}")
        held = [f for p in self._sweeps.patterns.values() for f in holding.held_checkpoints(p)]
        if held:
            say(f"watch: {some(held)} are still held, as {HELD}*. Watch again to use them")
        return self._code

    def _is_due(self, has_ended: bool) -> bool:
        """A deletion alone starts a run only at the end, or to make up for a run that failed."""
        finished = self._sweeps.finished
        if (marks := self._marks_of_config()) != self._config_marks:
            self._config_marks = marks
            try:
                self._config = checked_config(self._launch.files)
                self._sweeps.patterns = sweep_patterns(self._config)
            except EvalmakeError as error:
                say(f"Error: {error}")
                return False
            return self._sweeps.has_checkpoints()
        if self._code is None:
            is_ready = finished or has_ended or not self._sweeps.is_being_written
            return bool(is_ready) and self._sweeps.has_checkpoints()
        if has_ended or self._code:
            return finished != self._evaluated
        return any(marks not in self._evaluated.values() for marks in finished.values())

    def _run_once(self) -> None:
        self._evaluated = dict(self._sweeps.finished)
        with subprocess.Popen(self._command, env=environment()) as snakemake:
            while snakemake.poll() is None:
                try:
                    snakemake.wait(self._every_s)
                except subprocess.TimeoutExpired:
                    self._sweeps.look(has_ended=False)
                except KeyboardInterrupt:  # Snakemake got it too, and ends its jobs.
                    snakemake.wait()
                    raise
        self._code = snakemake.returncode
        if not self._code:
            self._count_latecomers()
        self._release_evaluated()
        say(f"watch: that run {'FAILED' if self._code else 'is done'}")

    def _count_latecomers(self) -> None:
        """Count as evaluated the checkpoints that came just in time for the last run."""
        self._sweeps.look(has_ended=False)
        receipts = self._launch.layout.receipt(FINGERPRINT.name, "any").parent.glob("*.json")
        found = filter(None, (last_result(Fingerprint, receipt) for receipt in receipts))
        taken = [each.checkpoint.known.marks for each in found if each.checkpoint]
        self._evaluated |= {
            f: marks for f, marks in self._sweeps.finished.items() if marks in taken
        }

    def _release_evaluated(self) -> None:
        """Release each held checkpoint that the last run found, if all its answers are stored."""
        layout, experiment = self._launch.layout, self._config.experiment
        for entry, pattern in self._sweeps.patterns.items():
            tasks = list(filter(experiment.models[entry].runs, experiment.tasks))
            with suppress(EvalmakeError):
                for name, found in checkpoints_of(entry, pattern, lambda _: None).items():
                    if not (found and found.known.marks in self._evaluated.values()):
                        continue
                    receipts = (Receipt.read(layout.receipt(COLLECT.name, name, t)) for t in tasks)
                    if all(receipt and not receipt.error for receipt in receipts):
                        holding.release(pattern, found.path)

    def _has_ended(self, gained: float) -> bool:
        until = self._until
        if until.idle_min is not None and time.monotonic() - gained > 60 * until.idle_min:
            return True
        if until.process and not is_running(until.process, self._process_start):
            return True
        with suppress(EvalmakeError):  # A busy scheduler is asked again.
            if until.job and not _is_queued(until.job):
                return True
        return bool(until.file and until.file.exists())

    def _marks_of_config(self) -> list[Mark]:
        return [mark(file) for file in self._launch.files]

    def _wait_for_other_watcher(self) -> None:
        lock = self._launch.layout.results / "work" / "watch.lock"
        with suppress(OSError):  # The file system has no locks.
            if claim(lock) is None:
                say(f"watch: waiting for another that writes {self._launch.layout.results}/")
                while claim(lock) is None:
                    time.sleep(self._every_s)


def _is_queued(job: str) -> bool:
    """An array's id stands for all of its jobs."""
    return any(job in (each, each.partition("_")[0]) for each in queued_jobs())
