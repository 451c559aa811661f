"""`evalmake plan` does the CPU stages, and says what a run would generate and why."""

import json
from argparse import ArgumentParser, Namespace

from tqdm import tqdm

from evalmake.cli.project import Preview, add_profile_argument, preview
from evalmake.cli.settings import add_config_argument
from evalmake.errors import some
from evalmake.receipts import Receipt
from evalmake.system.tables import read_batches
from evalmake.system.terminal import printable, text_table

_COUNTS = ("requests", "cached", "missing", "shards", "prompt_tokens", "output_tokens")


def arguments(parser: ArgumentParser) -> None:
    add_config_argument(parser)
    add_profile_argument(parser)
    parser.add_argument("--json", action="store_true", help="print it for a program to read")
    parser.add_argument(
        "--prompt", action="store_true", help="show the first prompt of each model and task"
    )


def run(args: Namespace) -> int:
    found = preview(args)
    plan = {key: found.plan[key] for key in (*_COUNTS, "cells", "shard_list", "errors", "notices")}
    if args.prompt:
        plan["cells"] = [cell | {"prompt": _first_prompt(found, cell)} for cell in plan["cells"]]
    print(json.dumps(plan, indent=2) if args.json else printable(_text(plan)))
    return 1 if plan["errors"] else 0


def _first_prompt(found: Preview, cell: Receipt) -> str:
    table = found.layout.table("requests", cell["model"], cell["task"])
    return str(next(iter(read_batches(table, ["prompt"])))["prompt"][0].as_py())


def _text(plan: Receipt) -> str:
    columns = ("model", "task", "requests", "cached", "missing")
    cells = [[*(cell[name] for name in columns), "; ".join(cell["why"])] for cell in plan["cells"]]
    parts = [
        f"--- {cell['model']} on {cell['task']} ---\n{cell['prompt']}"
        for cell in plan["cells"]
        if "prompt" in cell
    ]
    parts.append(text_table((*columns, "why"), cells))
    if plan["shards"]:
        header = ("shard", "models", "engine", "GPUs", "requests", "about")
        parts.append(text_table(header, [_shard_row(shard) for shard in plan["shard_list"]]))
    parts += plan["notices"]
    parts += [f"Error: {e['model']} on {e['task']}: {e['error']}" for e in plan["errors"]]
    outlook = "Nothing to generate."
    if plan["missing"]:
        outlook = (
            f"{plan['missing']:,} to generate in {plan['shards']} shard(s): about "
            f"{plan['prompt_tokens']:,} prompt tokens after shared prefixes, and "
            f"{plan['output_tokens']:,} output tokens if the answers are long."
        )
    parts.append(f"{plan['cached']:,} of {plan['requests']:,} requests are in the store. {outlook}")
    return "\n\n".join(parts)


def _shard_row(shard: Receipt) -> list[object]:
    counts = shard["engine"], shard["gpus"], shard["requests"]
    return [
        shard["name"],
        some(shard["models"], 2),
        *counts,
        tqdm.format_interval(shard["seconds"]),
    ]
