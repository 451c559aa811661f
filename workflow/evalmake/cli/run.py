"""`evalmake run` runs the workflow, on a config, a part of one, or no config at all."""

import os
from argparse import ArgumentParser, Namespace

from evalmake.api.launch import environment
from evalmake.cli.selection import add_selection_arguments, add_snakemake_arguments, launch_of


def arguments(parser: ArgumentParser) -> None:
    add_selection_arguments(parser)
    add_snakemake_arguments(parser)


def run(args: Namespace) -> None:
    """Become Snakemake, so that signals and the exit status are its own."""
    command = launch_of(args).command(args.profile, args.more)
    os.execve(command[0], command, environment())
