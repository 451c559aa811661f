"""The process that runs one shard. It sees no config, and needs no network."""

import os
import secrets
import signal
import socket
import sys
import time
from pathlib import Path
from typing import TextIO

from evalmake.cluster.attempts import Attempt
from evalmake.cluster.local_gpus import take_gpus
from evalmake.cluster.requeue import Requeuer
from evalmake.cluster.shards import Shard
from evalmake.cluster.usage.meter import metering
from evalmake.engines.loading import Loader
from evalmake.errors import EvalmakeError
from evalmake.stages.generate.progress import Progress
from evalmake.stages.generate.restarts import Handover, Outcome
from evalmake.stages.generate.shard_run import ShardRun
from evalmake.system.atomic import write_json
from evalmake.system.imports import arrow_without_pandas, collect_seldom
from evalmake.system.job_output import write_output_to
from evalmake.system.processes import start_of


def new_attempt(shard_file: Path, shard: Shard) -> Attempt:
    """Return the record of an attempt that this process is beginning."""
    return Attempt(
        id=secrets.token_hex(6),
        plan=shard_file.parent.name,
        shard=shard_file.stem,
        group=shard.group,
        models=[member.name for member in shard.members],
        engine=shard.members[0].model.engine,
        gpus=shard.gpus,
        host=socket.gethostname(),
        pid=os.getpid(),
        process_start=start_of(os.getpid()),
        job_id=os.environ.get("SLURM_JOB_ID"),
        weight_bytes=max(member.model.weight_bytes for member in shard.members),
        started=time.time(),
    )


def run_job(
    shard_file: Path, marker: Path, log: Path, handover: Handover, terminal: TextIO, loader: Loader
) -> Outcome:
    """Make an attempt at a shard. Each attempt keeps the engine's output in its own log."""
    shard = Shard.read(shard_file)
    attempt = new_attempt(shard_file, shard)
    attempt.errors, attempt.woke_engine = handover.errors, loader.has_slept
    try:
        log.write_text(f"The engine's log is {attempt.log}\n")
        write_output_to(attempt.log)
        return Outcome(_run_shard(shard, attempt, marker, terminal, handover, loader), handover)
    except (EvalmakeError, OSError) as error:
        return Outcome(False, handover, str(error))


def _run_shard(
    shard: Shard,
    attempt: Attempt,
    marker: Path,
    terminal: TextIO,
    handover: Handover,
    loader: Loader,
) -> bool:
    """Store what is missing, and write the marker. Return False if a new process must go on.

    A model that fails is listed in the marker, so that the shard's other models are collected.
    """
    set_up_gpu_process(shard.gpus)
    requeuer = Requeuer(lambda: attempt.requests + attempt.output_tokens > 0)
    with Progress(attempt, terminal), metering(attempt):
        try:
            finished = ShardRun(attempt, handover, requeuer.requeue_if_warned, loader).run()
        except BaseException as error:
            attempt.state = "failed" if isinstance(error, Exception) else "stopped"
            if isinstance(error, SystemExit):
                requeuer.requeue_if_preempted()
            raise
        attempt.state = "failed" if attempt.errors else "finished" if finished else "stopped"
    if finished:
        write_json(marker, {"errors": attempt.errors})
    return finished


def set_up_gpu_process(gpus: int) -> None:
    """Go offline, claim GPUs and handle SIGTERM. Call it before an engine is imported."""
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1")
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # as NVML and Slurm number GPUs
    signal.signal(signal.SIGTERM, _terminate)
    collect_seldom()
    arrow_without_pandas()
    take_gpus(gpus)


def _terminate(number: int, _: object) -> None:
    """Unwind, so that the segment is synced and the engine's workers end. Slurm sends it twice."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)
