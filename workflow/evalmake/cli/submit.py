"""`evalmake submit` runs the driver as a Slurm job, so that a run outlives the login."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace

import submitit

from evalmake.api.launch import Launch
from evalmake.bundle import python_path
from evalmake.cli.consent import add_yes_argument, require_consent
from evalmake.cli.selection import add_selection_arguments, add_snakemake_arguments, launch_of
from evalmake.cli.watch import add_watching_arguments, watching_words
from evalmake.cluster.driver_job import DriverJob, Submission
from evalmake.cluster.queue import has_slurm, queued_jobs, slurm
from evalmake.errors import EvalmakeError
from evalmake.models.sweeps.arrivals import sweep_patterns
from evalmake.pipeline.drivers import live_drivers
from evalmake.system.file_locks import claim
from evalmake.system.layout import SUBMITTED, shard_file

_MOST_REQUEUES = 10_000
_WARNING_S = 60


def arguments(parser: ArgumentParser) -> None:
    add_selection_arguments(parser)
    add_snakemake_arguments(parser, profile="slurm")
    job = parser.add_argument_group("the driver's own job, which needs no GPU")
    job.add_argument("--partition")
    job.add_argument("--account")
    job.add_argument("--qos")
    job.add_argument(
        "--time",
        type=int,
        default=720,
        metavar="MINUTES",
        help="the time limit, at which the job requeues itself",
    )
    job.add_argument("--cpus", type=int, default=4)
    job.add_argument("--mem", default="16G")
    parser.add_argument("--cancel", action="store_true", help="cancel the driver and its jobs")
    add_yes_argument(parser)
    parser.add_argument("--watch", action="store_true", help="have the job do `evalmake watch`")
    add_watching_arguments(parser)


def run(args: Namespace) -> None:
    if not has_slurm():
        raise EvalmakeError("there is no Slurm here: squeue is not on the PATH")
    if args.cancel:
        _cancel(args)
        return
    launch = launch_of(args)
    command = _command(args, launch)
    _refuse_second_driver()
    executor = submitit.SlurmExecutor(SUBMITTED, max_num_timeout=_MOST_REQUEUES)
    executor.update_parameters(
        job_name="evalmake-driver",
        time=args.time,
        cpus_per_task=args.cpus,
        mem=args.mem,
        partition=args.partition,
        account=args.account,
        qos=args.qos,
        signal_delay_s=_WARNING_S,
        stderr_to_stdout=True,
        wckey=None,
        additional_parameters={"requeue": True},
    )
    os.environ["PYTHONPATH"] = python_path()
    try:
        job = executor.submit(DriverJob(), command)
    except submitit.core.utils.FailedJobError as error:
        raise EvalmakeError(f"Slurm refused the driver's job: {str(error).strip()}") from None
    Submission(job.job_id, str(job.paths.stdout), time.time()).write()
    print(f"The driver is Slurm job {job.job_id}. `evalmake status` follows it.")
    print(f"Its log is {job.paths.stdout}, and its results go to {launch.layout.results}/")


def _command(args: Namespace, launch: Launch) -> list[str]:
    more = [*(word for word in args.more if word != "--"), "--local-cores", str(args.cpus)]
    words = watching_words(args)
    if args.until_process:
        raise EvalmakeError("a job cannot see this machine's processes. Use --until-job or --idle")
    if not args.watch:
        if words:
            raise EvalmakeError(f"{words[0].partition('=')[0]} goes with --watch")
        return launch.command(args.profile, more)
    sweep_patterns(launch.config)
    words += ["--configfile", *map(str, launch.files), f"--profile={args.profile}"]
    return [sys.executable, "-P", "-m", "evalmake", "watch", *words, "--", *more]


def _refuse_second_driver() -> None:
    try:
        if claim(SUBMITTED / "submitting.lock") is None:
            raise EvalmakeError("another `evalmake submit` is at work in this folder")
    except OSError:
        pass  # The file system has no locks. Snakemake's own still stops a second driver.
    if (earlier := Submission.latest()) and earlier.job_id in queued_jobs():
        raise EvalmakeError(
            f"this folder's driver is already Slurm job {earlier.job_id}. See `evalmake status`, "
            "or end it with `evalmake submit --cancel`"
        )
    for driver in live_drivers():
        raise EvalmakeError(f"a driver runs in this folder: process {driver.pid} on {driver.host}")


def _cancel(args: Namespace) -> None:
    jobs, driver = queued_jobs(), Submission.latest()
    ours = [driver.job_id] if driver and driver.job_id in jobs else []
    ours += [job.id for job in jobs.values() if job.shard and shard_file(*job.shard).exists()]
    if not ours:
        print("This folder has no job in the queue.")
        return
    require_consent(args, f"Cancel Slurm job(s) {', '.join(ours)}? What they stored is kept.")
    slurm("scancel", *ours)
