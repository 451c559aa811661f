"""`evalmake show MODEL TASK` pages through samples."""

import os
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from evalmake.cli.settings import add_config_argument, results_layout
from evalmake.errors import EvalmakeError, suggest
from evalmake.system.tables import Row, read_table_rows
from evalmake.system.terminal import printable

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
    add_config_argument(parser)


def run(args: Namespace) -> None:
    path = results_layout(args).samples(args.model, args.task)
    folder = results_layout(args).samples("-", "-").parents[1]
    for kind, name, known in (
        ("model", args.model, [each.name for each in folder.glob("*")]),
        ("task", args.task, [each.stem for each in path.parent.glob("*.parquet")]),
    ):
        if name not in known:
            advice = suggest(name, known) if known else "Run snakemake first"
            raise EvalmakeError(f"{folder} has no {kind} called '{name}'. {advice}")
    _page(_text(path, args))


def _is_wrong(row: Row) -> bool:
    return row["outcome"] not in (None, "correct") and (row["score"] or 0) < 1


def _text(path: Path, args: Namespace) -> Iterator[str]:
    tests = [test for name, (_, test) in _FILTERS.items() if getattr(args, name)]
    sought, count = (args.search or "").casefold(), 0
    chosen = (
        row
        for row in read_table_rows(path)
        if all(test(row) for test in tests)
        and args.id in (None, row["id"])
        and sought in f"{row['prompt']}\n{row['response']}".casefold()
    )
    for row in islice(chosen, args.limit and max(args.limit, 0)):
        count += 1
        yield printable(_sample(row, args.full))
    yield f"{count:,} sample(s)\n"


def _sample(row: Row, full: bool) -> str:
    prompt = row["prompt"] or ""
    if not full and len(prompt) > _PROMPT_TAIL:
        prompt = "…" + prompt[-_PROMPT_TAIL:]
    parts = {"prompt": prompt, "choices": row["choices"] and "\n".join(row["choices"])}
    keys = "response", "finish_reason", "extracted", "rule", "target", "score", "error", "judgement"
    parts |= {key: row.get(key) for key in (*keys, "answered_by")}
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
