"""The `evalmake` command. Each subcommand is a module with `arguments(parser)` and `run(args)`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from evalmake import __version__
from evalmake.errors import EvalmakeError
from evalmake.system.terminal import escape_what_the_locale_lacks, say

COMMANDS = {
    "run": "evaluate a config, a part of one, or one model on one task",
    "init": "start a project in a new folder",
    "tasks": "list the built-in tasks and your own",
    "plan": "say what would be generated, and why",
    "watch": "run again whenever a sweep gains a finished checkpoint",
    "submit": "run the workflow's driver as a Slurm job",
    "status": "show the progress of a run",
    "show": "page through a model's samples on a task",
    "history": "list the runs that were kept, show one, or name one",
    "diff": "compare two runs or results folders, item by item",
    "export": "pack what a reviewer needs to rebuild the tables",
    "forget": "discard a model's or a task's stored results, to generate them again",
    "update": "use the latest commits of the config's Hub models and datasets",
    "cache": "list, verify or prune the store",
    "engine": "list or stop the engines that are kept between runs",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser("evalmake", description="make for LLM experiments")
    parser.add_argument("--version", action="version", version=f"evalmake {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # Only the chosen command is imported.
            module = import_module(f"evalmake.cli.{name}")
            module.arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    escape_what_the_locale_lacks()
    try:
        return int(args.run(args) or 0)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (EvalmakeError, OSError) as error:
        say(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
