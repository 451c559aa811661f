"""`evalmake engine` lists and stops the engines that `keep_engine_min` has kept on this machine."""

import json
import math
import time
from argparse import ArgumentParser, Namespace

from evalmake.cluster.keepers.records import Keeper, live_keepers
from evalmake.errors import EvalmakeError, some, suggest
from evalmake.system.terminal import printable, text_table

_SHOWN = ("id", "pid", "state", "engine", "gpus", "models", "project")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "stop"], default="list")
    parser.add_argument("ids", nargs="*", metavar="ID", help="only these (default: all of yours)")
    parser.add_argument("--json", action="store_true", help="print the list as JSON")


def run(args: Namespace) -> int:
    keepers = {keeper.id: keeper for keeper in live_keepers()}
    for name in args.ids:
        if name not in keepers:
            known = suggest(name, keepers) if keepers else "None is kept"
            raise EvalmakeError(f"no kept engine has the id '{name}'. {known}")
    chosen = [keeper for name, keeper in keepers.items() if name in args.ids or not args.ids]
    if args.json and args.action == "list":
        rows = [{k: getattr(e, k) for k in _SHOWN} | {"ends_in_s": _left_s(e)} for e in chosen]
        print(json.dumps(rows, indent=2))
    elif not chosen:
        print("No engine is kept.")
    elif args.action == "list":
        header = ("id", "process", "state", "engine", "GPUs", "last ran", "ends in", "project")
        print(printable(text_table(header, [_row(keeper) for keeper in chosen])))
    else:
        return max(map(_stop, chosen))
    return 0


def _left_s(keeper: Keeper) -> int | None:
    left = keeper.idle_since + 60 * keeper.keep_min - time.time()
    return max(math.ceil(left), 0) if keeper.state == "asleep" else None


def _row(keeper: Keeper) -> tuple[str, ...]:
    left = "" if (seconds := _left_s(keeper)) is None else f"{math.ceil(seconds / 60)} min"
    about = keeper.state, keeper.engine, keeper.gpus or "any", some(keeper.models, 1)
    return keeper.id, str(keeper.pid), *about, left, keeper.project


def _stop(keeper: Keeper) -> int:
    if keeper.stop_if_idle():
        print(f"Stopped {keeper.id}.")
        return 0
    print(
        printable(
            f"{keeper.id} is working for a run in {keeper.project}. It ends if that is stopped."
        )
    )
    return 1
