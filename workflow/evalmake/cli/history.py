"""`evalmake history` lists the runs that were kept, shows one, or gives one a name."""

import csv
import io
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalmake.cli.settings import add_config_argument, results_layout
from evalmake.diff.moments import FORMS
from evalmake.diff.sides import find_run, is_free_name
from evalmake.errors import EvalmakeError, some
from evalmake.stages.report.csv_files import csv_text
from evalmake.stages.report.history.saved_runs import ARCHIVE, SavedRun, saved_runs
from evalmake.stages.report.protocol import PROTOCOL_COLUMNS
from evalmake.system.terminal import printable, text_table

RUN_HELP = f"a run's number or name, `last`, `previous`, or a time such as {FORMS}"
_MOST_RUNS = 30
_SHOWN = ("model", "task", "metric", "value", "ci_low", "ci_high", "n", "truncated", "unparsed")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("which", nargs="?", metavar="RUN", help=f"show its scores: {RUN_HELP}")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--name", help="give the run this name (default: the last run)")
    action.add_argument("--csv", choices=("summary", "protocol"), help="print this file of the run")
    action.add_argument("--all", action="store_true", help=f"list more than {_MOST_RUNS} runs")
    add_config_argument(parser)


def run(args: Namespace) -> None:
    if args.which is None and args.name is None and not args.csv:
        print(printable(_listing(saved_runs(), args.all)))
        return
    chosen = find_run(args.which or "last", usual_results(args))
    if args.name is not None:
        _rename(chosen, args.name)
        return
    snapshot = ARCHIVE.snapshot(chosen.snapshot)
    if args.csv == "protocol":
        rows = (cell.protocol.row().values() for cell in snapshot.cells)
        print(csv_text([PROTOCOL_COLUMNS, *rows]), end="")
    elif args.csv:
        print(snapshot.summary, end="")
    else:
        print(printable(f"Run {chosen.number}, of {chosen.when}, in {chosen.results}/"))
        print(printable(_scores(snapshot.summary)))


def usual_results(args: Namespace) -> Path:
    """Return the config's results folder or, if nothing was ever run there, the last run's."""
    results, runs = results_layout(args).results, saved_runs()
    is_used = args.configfile or results.exists() or saved_runs(results)
    return results if is_used or not runs else Path(runs[-1].results)


def _listing(runs: Sequence[SavedRun], is_whole: bool) -> str:
    if not runs:
        return "No run has been kept here yet. Each run is, once it has written its report."
    shown = [run for run in runs if is_whole or run.name or run in runs[-_MOST_RUNS:]]
    rows = [(run.number, run.when, run.name, f"{run.results}/", *_contents(run)) for run in shown]
    table = text_table(("run", "ended", "name", "folder", "models", "tasks", "cells", ""), rows)
    hidden = len(runs) - len(shown)
    return f"{table}\n--all lists {hidden:,} earlier run(s) too." if hidden else table


def _contents(run: SavedRun) -> tuple[object, ...]:
    try:
        snapshot = ARCHIVE.snapshot(run.snapshot)
    except EvalmakeError as error:
        return "", "", "", str(error)
    protocols = [cell.protocol for cell in snapshot.cells]
    models = dict.fromkeys(protocol.model.partition("@")[0] for protocol in protocols)
    tasks = dict.fromkeys(protocol.task for protocol in protocols)
    failed = f"{len(snapshot.missing):,} more failed" if snapshot.missing else ""
    return some(models, 2), some(tasks, 2), len(protocols), failed


def _rename(chosen: SavedRun, name: str) -> None:
    if name != chosen.name and not is_free_name(name):
        raise EvalmakeError(
            f"'{name}' is another run's name, or reads as a number, a time or a path. "
            "Choose one such as `submitted`"
        )
    replace(chosen, name=name).write()
    print(printable(f"Run {chosen.number}, of {chosen.when}, is now called '{name}'."))


def _scores(summary: str) -> str:
    rows = [[row[name] for name in _SHOWN] for row in csv.DictReader(io.StringIO(summary))]
    for row in rows:
        row[3:6] = (value and f"{float(value):.3f}" for value in row[3:6])
    return text_table(_SHOWN, rows)
