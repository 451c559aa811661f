"""Faults for generate jobs, switched on by files in the working directory.

slow           each record takes a tenth of a second longer
slow_steps     each of the engine's steps does, and answers in flight are saved after every one
slow_job       the first job to store a record takes this many seconds longer over each
hold           the job waits when it has stored 20 records
gate           the job waits before it reads its shard, and says so in `at_gate`
disk_bytes     the disk is full when a segment has that many bytes
break_request  the engine fails every request that has this many prompt tokens
With `disk_full`, no process can open a file in `results/` or `.evalmake/` to write it.
Each job also appends what it was given to `jobs.jsonl`.
"""

import errno
import itertools
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path


class _SmallDisk:
    def __init__(self, file, room):
        self._file, self._room = file, room

    def write(self, data):
        if self._file.tell() >= self._room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return self._file.write(data[: self._room - self._file.tell()])

    def __getattr__(self, name):
        return getattr(self._file, name)


def _install():
    from evalmake.engines import runner
    from evalmake.store.requests import Failure
    from evalmake.store.writer import SegmentWriter

    while Path("gate").exists():
        Path("at_gate").touch()
        time.sleep(0.1)
    start, append, run = SegmentWriter.__init__, SegmentWriter.append, runner.run_with_retries
    stored, mine = itertools.count(), Path(f"slow_job.{os.getpid()}")

    def faulty_start(writer, *arguments):
        start(writer, *arguments)
        names = ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID", "HF_HUB_OFFLINE")
        with Path("jobs.jsonl").open("a") as file:
            file.write(json.dumps({name: os.environ.get(name) for name in names}) + "\n")
        if Path("disk_bytes").exists():
            writer._file = _SmallDisk(writer._file, int(Path("disk_bytes").read_text()))

    def slow_append(writer, *arguments):
        if next(stored) == 20:
            while Path("hold").exists():
                time.sleep(0.1)
        append(writer, *arguments)
        if Path("slow").exists():
            time.sleep(0.1)
        with suppress(FileNotFoundError):
            Path("slow_job").rename(mine)
        if mine.exists():
            time.sleep(float(mine.read_text()))

    def run_slowly(engine, requests):
        for event in run(engine, requests):
            if event is None and Path("slow_steps").exists():
                time.sleep(0.1)
            yield event

    def faulty_run(engine, requests):
        length, requests = int(Path("break_request").read_text()), list(requests)
        yield from (Failure(r.key, "broken") for r in requests if len(r.tokens) == length)
        yield from run(engine, [r for r in requests if len(r.tokens) != length])

    SegmentWriter.__init__, SegmentWriter.append = faulty_start, slow_append
    if Path("slow_steps").exists():
        runner.run_with_retries, runner.SAVE_EVERY_S = run_slowly, 0
    if Path("break_request").exists():
        runner.run_with_retries = faulty_run


if {"evalmake.stages.generate", "evalmake.stages.generate.keeper"} & set(sys.orig_argv):
    _install()


def _refuse_to_write(event, arguments):
    is_writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if is_writing and {"results", ".evalmake"} & set(str(arguments[0]).split("/")):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


if Path("disk_full").exists():
    sys.addaudithook(_refuse_to_write)
