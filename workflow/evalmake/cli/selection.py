"""The flags that choose and change a part of the config, for `run` and the commands like it."""

from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from evalmake.api.launch import Launch, prepare
from evalmake.api.selection import Selection
from evalmake.cli.settings import add_config_argument
from evalmake.config.yaml_file import parse_yaml
from evalmake.errors import ConfigError


def add_selection_arguments(parser: ArgumentParser) -> None:
    add_config_argument(parser)
    flags = parser.add_argument_group(
        "what to run", "With any of these, the results go to a folder of their own."
    )
    flags.add_argument(
        "--model",
        action="append",
        default=[],
        help="a name or group in the config, NAME@CHECKPOINT, a folder, glob or Hub id. Repeatable",
    )
    flags.add_argument(
        "--task",
        action="append",
        default=[],
        help="a name or average in the config, a built-in, lm_eval:NAME or a YAML file. Repeatable",
    )
    flags.add_argument("--limit", type=int, metavar="N", help="only each task's first N rows")
    flags.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a dotted key and a YAML value, such as tasks.gsm8k.fewshot=0. Repeatable",
    )
    flags.add_argument("--output", type=Path, metavar="DIR", help="the folder for the results")


def add_snakemake_arguments(parser: ArgumentParser, profile: str | None = None) -> None:
    default = profile or "every core of this machine"
    parser.add_argument("--profile", default=profile, help=f"Snakemake's (default: {default})")
    parser.add_argument("more", nargs=REMAINDER, metavar="-- SNAKEMAKE_ARGUMENT")


def launch_of(args: Namespace) -> Launch:
    settings = [_setting(word) for word in args.set]
    selection = Selection(args.configfile or (), args.model, args.task, args.limit, settings)
    return prepare(selection, args.output)


def _setting(word: str) -> tuple[str, Any]:
    key, has_value, text = word.partition("=")
    if not has_value:
        raise ConfigError(f"--set {word}: write KEY=VALUE, such as tasks.gsm8k.fewshot=0")
    return key.strip(), parse_yaml(text, f"--set {key}")
