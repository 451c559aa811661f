"""`evalmake diff A B` compares two runs or results folders."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from evalmake.cli.history import RUN_HELP, usual_results
from evalmake.cli.settings import add_config_argument
from evalmake.diff.runs import Question, compare_runs
from evalmake.diff.sides import open_side
from evalmake.diff.text import diff_json, diff_text
from evalmake.stages.report.history.saved_runs import saved_runs
from evalmake.system.terminal import printable


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "before", nargs="?", default="previous", help=f"a results folder, or {RUN_HELP}"
    )
    parser.add_argument("after", nargs="?", help="the same (default: the config's results)")
    for kind in ("model", "task"):
        parser.add_argument(
            f"--{kind}",
            action="append",
            default=[],
            metavar="NAME",
            help=f"only this {kind}, with any NAME@PART. BEFORE=AFTER pairs two names. Repeatable",
        )
    parser.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="NAME",
        help="a metric, or `all` (default: each task's first). Repeatable",
    )
    parser.add_argument(
        "--ignore-field",
        action="append",
        default=[],
        metavar="NAME",
        help="pair items that differ only in this field of the data. Repeatable",
    )
    parser.add_argument(
        "--flips", type=int, metavar="N", help="list N items that rose and N that fell in each cell"
    )
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    add_config_argument(parser)


def run(args: Namespace) -> None:
    question = Question(args.model, args.task, args.metric, args.ignore_field)
    # A time is looked up among the runs of the folder that it is compared with, if it has any.
    has_own_runs = args.after and saved_runs(Path(args.after))
    results = Path(args.after) if has_own_runs else usual_results(args)
    with TemporaryDirectory() as scratch:
        before = open_side(args.before, results, Path(scratch))
        after = open_side(args.after or f"{results}/", results, Path(scratch))
        found = compare_runs(before, after, question)
    if args.json:
        print(json.dumps(diff_json(found), indent=2))
    else:
        print(printable(diff_text(found, args.flips and max(args.flips, 0))))
