"""`evalmake watch` runs the workflow again whenever a sweep gains a finished checkpoint."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalmake.api.watching import Until, Watcher
from evalmake.cli.selection import add_selection_arguments, add_snakemake_arguments, launch_of
from evalmake.errors import ConfigError

_EVERY_S = 10
_FLAGS = ("every", "hold", "idle", "until_file", "until_process", "until_job")


def arguments(parser: ArgumentParser) -> None:
    add_selection_arguments(parser)
    add_snakemake_arguments(parser)
    add_watching_arguments(parser)


def add_watching_arguments(parser: ArgumentParser) -> None:
    flags = parser.add_argument_group(
        "watching", "It stops at the first limit, once all is evaluated. Without one, it goes on."
    )
    flags.add_argument("--idle", type=float, metavar="MINUTES", help="stop if none is new so long")
    flags.add_argument("--until-file", type=Path, metavar="FILE", help="stop when this exists")
    flags.add_argument("--until-process", type=int, metavar="PID", help="stop when this has ended")
    flags.add_argument("--until-job", metavar="ID", help="stop when this Slurm job has ended")
    flags.add_argument(
        "--every", type=float, metavar="SECONDS", help=f"how often to look (default: {_EVERY_S})"
    )
    flags.add_argument(
        "--hold",
        type=int,
        metavar="N",
        help="keep the weights of up to N checkpoints, by hard links, until they are evaluated",
    )


def watching_words(args: Namespace) -> list[str]:
    """Check the flags above, and return those that were given, to pass them on."""
    if args.every is not None and not args.every > 0:
        raise ConfigError("--every must be above 0")
    given = {flag: value for flag in _FLAGS if (value := getattr(args, flag)) is not None}
    for flag in (flag for flag in ("hold", "idle", "until_process") if given.get(flag, 0) < 0):
        raise ConfigError(f"--{flag.replace('_', '-')} cannot be below 0")
    return [f"--{flag.replace('_', '-')}={value}" for flag, value in given.items()]


def run(args: Namespace) -> int:
    watching_words(args)
    launch = launch_of(args)
    until = Until(args.until_file, args.until_process, args.until_job, args.idle)
    command = launch.command(args.profile, args.more)
    return Watcher(launch, command, until, args.every or _EVERY_S, args.hold or 0).run()
