"""`evalmake plan` does the CPU stages, and says what a run would generate and why."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from tqdm import tqdm

from evalmake.cli.project import Preview, preview_of
from evalmake.cli.selection import add_selection_arguments, launch_of
from evalmake.errors import some
from evalmake.stages.plan.spec import Plan, PlannedCell, PlannedShard
from evalmake.stages.receipts import last_result
from evalmake.stages.render.chat_format import ChatFormat
from evalmake.stages.render.spec import Rendered
from evalmake.system.tables import read_batches
from evalmake.system.terminal import printable, text_table


def arguments(parser: ArgumentParser) -> None:
    add_selection_arguments(parser)
    parser.add_argument("--profile", help="count the shards as a run with this profile would")
    parser.add_argument("--json", action="store_true", help="print the plan as JSON")
    parser.add_argument(
        "--prompt", action="store_true", help="show the first prompt of each model and task"
    )


def run(args: Namespace) -> int:
    found = preview_of(launch_of(args), args.profile)
    plan = found.plan
    prompts = {(c.model, c.task): _first_prompt(found, c) for c in plan.cells if args.prompt}
    formats = {cell: _format_notes(found, *cell) for cell in prompts}
    if args.json:
        values = asdict(plan)
        del values["name"]
        for cell, names in zip(values["cells"], prompts, strict=False):
            cell |= {"prompt": prompts[names], "format": formats[names]}
        print(json.dumps(values, indent=2))
    else:
        shown = [
            "\n".join(
                [f"--- {model} on {task} ---", text, *(f"--- {n}" for n in formats[model, task])]
            )
            for (model, task), text in prompts.items()
        ]
        print(printable("\n\n".join([*shown, _text(plan)])))
    return 1 if plan.errors else 0


def _first_prompt(found: Preview, cell: PlannedCell) -> str:
    table = found.run.step("render", cell.model, cell.task).output.table
    return str(next(iter(read_batches(table, ["prompt"])))["prompt"][0].as_py())


def _format_notes(found: Preview, model: str, task: str) -> list[str]:
    """Return what the model's template showed. Raw text and servers have little to tell."""
    rendered = last_result(Rendered, found.run.step("render", model, task).output.receipt)
    if not rendered or rendered.chat_format == ChatFormat():
        return []
    return rendered.chat_format.notes(scores_answers=rendered.kind != "generate")


def _text(plan: Plan) -> str:
    columns = ("model", "task", "requests", "cached", "missing")
    cells = [
        [*(getattr(cell, name) for name in columns), "; ".join(cell.why)] for cell in plan.cells
    ]
    parts = [text_table((*columns, "why"), cells)]
    if plan.shards:
        header = ("shard", "models", "engine", "GPUs", "requests", "about")
        parts.append(text_table(header, [_shard_row(shard) for shard in plan.shard_list]))
    parts += plan.notices
    parts += [f"Error: {e.model} on {e.task}: {e.error}" for e in plan.errors]
    outlook = "Nothing to generate."
    if plan.missing:
        outlook = (
            f"{plan.missing:,} to generate in {plan.shards} shard(s): about "
            f"{plan.prompt_tokens:,} prompt tokens after shared prefixes, and "
            f"{plan.output_tokens:,} output tokens if the answers are long."
        )
    parts.append(f"{plan.cached:,} of {plan.requests:,} requests are in the store. {outlook}")
    return "\n\n".join(parts)


def _shard_row(shard: PlannedShard) -> list[object]:
    counts = shard.engine, shard.gpus, shard.requests
    return [
        shard.name,
        some(shard.models, 2),
        *counts,
        tqdm.format_interval(shard.seconds),
    ]
