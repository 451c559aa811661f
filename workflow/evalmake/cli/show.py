"""`evalmake show MODEL TASK` pages through samples, or through the answers so far."""

import os
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from evalmake.cli.settings import add_config_argument, add_score_argument, results_layout, run_of
from evalmake.errors import EvalmakeError, suggest
from evalmake.pipeline.drivers import last_driver
from evalmake.stages.score.samples import MESSAGES, returned_columns
from evalmake.system.tables import Row, read_table_rows
from evalmake.system.terminal import printable

if TYPE_CHECKING:
    from evalmake.pipeline.run import Run

_PROMPT_TAIL = 600  # characters, since a prompt's examples are the same for every item
_FILTERS: dict[str, tuple[str, Callable[[Row], bool]]] = {
    "wrong": ("that did not get the full score", lambda row: _is_wrong(row)),
    "correct": ("that are right", lambda row: row["outcome"] == "correct"),
    "unparsed": ("with no answer", lambda row: row["outcome"] in ("unparsed", "truncated")),
    "refused": ("that a server filtered or refused", lambda row: row["outcome"] == "refused"),
    "truncated": ("that hit the token limit", lambda row: row["finish_reason"] == "length"),
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("task")
    for name, (meaning, _) in _FILTERS.items():
        parser.add_argument(f"--{name}", action="store_true", help=f"only samples {meaning}")
    parser.add_argument("--id", help="only this item")
    parser.add_argument(
        "--search", metavar="TEXT", help="only samples with this in the prompt or response"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="show at most this many samples")
    parser.add_argument("--full", action="store_true", help="show whole prompts, not their ends")
    add_score_argument(parser)
    add_config_argument(parser)


def run(args: Namespace) -> None:
    usual, driver = results_layout(args), last_driver()
    path = usual.samples(args.model, args.task)
    is_other_folder = driver is not None and Path(driver.results) != usual.results
    if is_other_folder and args.configfile:
        driver = None
    is_live = driver is not None and driver.state == "running" and driver.is_alive() is not False
    # As `status` does, prefer a run that is going on, be it in a folder of its own.
    if driver and (not path.exists() or (is_other_folder and is_live)):
        config_run = None
        with suppress(EvalmakeError, OSError):  # Its config may be gone.
            config_run = run_of(driver)
        if config_run and _show_from(config_run, is_other_folder, args):
            return
    folder = usual.samples("-", "-").parents[1]
    _check_cell(
        [(file.parent.name, file.stem) for file in folder.glob("*/*.parquet")], folder, args
    )
    _page(_text(path, args))


def _show_from(config_run: "Run", is_other_folder: bool, args: Namespace) -> bool:
    """Show the cell as a run has it so far. Return False if the run has no such cell."""
    from evalmake.progress.answers import BIAS, AnswersSoFar
    from evalmake.stages.score.spec import SCORE

    names, layout = (args.model, args.task), config_run.layout
    if layout.receipt(SCORE.name, *names) not in config_run.steps:
        if not is_other_folder:
            _check_cell([step.names for step in config_run.graph.of_stage(SCORE)], "the run", args)
        return False
    heading = f"From the run in {layout.results}/.\n" if is_other_folder else ""
    if layout.samples(*names).exists():
        _page(chain([heading], _text(layout.samples(*names), args)))
        return True
    answers, cell = AnswersSoFar(config_run, args.score), " on ".join(names)
    answered = answers.find(names)
    with answers.scored(answered) if answered else nullcontext() as so_far:
        if not (answered and so_far):
            raise EvalmakeError(f"{cell} has no answers yet. `evalmake status` shows its run")
        counts = f"{answered.is_stored.sum():,} of {len(answered.is_stored):,}"
        heading += f"PARTIAL: {cell} is not done. {counts} requests are answered.\n"
        if why := answers.why_unscored(names):
            heading += f"These are not scored: {why}.\n"
        elif not so_far.is_whole:
            heading += f"{BIAS}\n"
        _page(chain([printable(heading) + "\n"], _text(so_far.samples, args)))
    return True


def _check_cell(cells: Sequence[tuple[str, ...]], place: object, args: Namespace) -> None:
    for kind, name, known in (
        ("model", args.model, {model for model, _ in cells}),
        ("task", args.task, {task for model, task in cells if model == args.model}),
    ):
        if name not in known:
            advice = suggest(name, known) if known else "Run snakemake first"
            raise EvalmakeError(f"{place} has no {kind} called '{name}'. {advice}")


def _is_wrong(row: Row) -> bool:
    return row["outcome"] not in (None, "correct") and (row["score"] or 0) < 1


def _text(path: Path, args: Namespace) -> Iterator[str]:
    tests = [test for name, (_, test) in _FILTERS.items() if getattr(args, name)]
    returned = returned_columns(path)
    sought, count = (args.search or "").casefold(), 0
    chosen = (
        row
        for row in read_table_rows(path)
        if all(test(row) for test in tests)
        and args.id in (None, row["id"])
        and sought in _searched(row).casefold()
    )
    for row in islice(chosen, args.limit and max(args.limit, 0)):
        count += 1
        yield printable(_sample(row, args.full, returned))
    yield f"{count:,} sample(s)\n"


def _searched(row: Row) -> str:
    return f"{row['prompt']}\n{row['conversation' if MESSAGES in row else 'response']}"


def _sample(row: Row, full: bool, returned: Sequence[str]) -> str:
    prompt = row["prompt"] or ""
    if not full and len(prompt) > _PROMPT_TAIL:
        prompt = "…" + prompt[-_PROMPT_TAIL:]
    parts = {"prompt": prompt, "choices": row["choices"] and "\n".join(row["choices"])}
    keys = "response", "finish_reason", "extracted", "rule", "target", "score", "error", "judgement"
    parts |= {
        key: row.get(key) for key in (*keys, "score_mass", *returned, "metrics", "answered_by")
    }
    if MESSAGES in row:
        keys_first = {key: parts[key] for key in ("prompt", "choices")}
        told = {key: row[key] for key in ("conversation", "turns", "tool_calls", "ended")}
        parts = keys_first | told | parts | {"response": None}
    lines = [f"== {row['id']}, sample {row['sample']}: {row['outcome'] or 'not scored'} =="]
    for name, value in parts.items():
        if value is not None:
            lines.append(f"{name:>13}  " + str(value).replace("\n", "\n" + " " * 15))
    return "\n".join(lines) + "\n\n"


def _page(pieces: Iterable[str]) -> None:
    pager = shlex.split(os.environ.get("PAGER", "less -FX"))
    if not (sys.stdout.isatty() and pager and shutil.which(pager[0])):
        sys.stdout.writelines(pieces)
        return
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(pager, stdin=subprocess.PIPE, encoding="utf-8") as process,
    ):
        assert process.stdin
        process.stdin.writelines(pieces)
