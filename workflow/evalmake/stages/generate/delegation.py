"""Have a keeper run a job: one whose engine is asleep and fits, one that was started ahead for
this run, or else a new one if the engine is to be kept.
"""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from evalmake.cluster.keepers.records import Keeper, live_keepers
from evalmake.cluster.keepers.sockets import Line, call, start_keeper
from evalmake.cluster.keepers.surroundings import surroundings
from evalmake.cluster.shards import Shard
from evalmake.errors import EvalmakeError
from evalmake.stages.generate.restarts import Handover, Outcome
from evalmake.stages.receipts import from_json, to_json
from evalmake.system.terminal import say

_ANSWER_S = 20  # for a keeper that is asleep. One that is starting may take any time
_MOST_ON_ONE_GPU = 2  # such as a model and its judge. Each holds some memory even while asleep


def delegate(shard: Shard, files: Sequence[Path], handover: Handover) -> Outcome | None:
    """Return what came of the job, or None if this process is to run it."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        for keeper, lock in _candidates(shard):
            try:
                if outcome := _run_on(keeper, files, handover):
                    return outcome
            finally:
                os.close(lock)
    except (EvalmakeError, OSError) as error:
        if shard.keep_engine_min:
            say(f"The engine will not be kept: {error}")
    return None


def _candidates(shard: Shard) -> Iterator[tuple[Keeper, int]]:
    """Yield keepers to try, each reserved, and stop those that are in the way."""
    model, gpus = shard.members[0].model, os.environ.get("CUDA_VISIBLE_DEVICES", "")
    near = [
        keeper
        for keeper in live_keepers()
        if (keeper.gpus, Path(keeper.project)) == (gpus, Path.cwd())
        and (shard.keep_engine_min or (not keeper.group and keeper.engine == model.engine))
    ]
    ours = surroundings(os.environ, model.engine, model.deterministic) if near else ""
    for_it = [k for k in near if k.engine == model.engine and k.group in (shard.group, "")]
    unfit = [keeper for keeper in for_it if keeper.surroundings != ours]
    others = [keeper for keeper in near if keeper.group and keeper not in for_it]
    for keeper in (*unfit, *others[_MOST_ON_ONE_GPU - 1 :]):
        keeper.stop_if_idle()
    for keeper in for_it:
        if keeper not in unfit and (lock := keeper.reserve()) is not None:
            yield keeper, lock
    if shard.keep_engine_min:
        yield start_keeper(os.environ, model.engine, model.deterministic)


def _run_on(keeper: Keeper, files: Sequence[Path], handover: Handover) -> Outcome | None:
    """Return None if it did not take the job. By then it has ended, unless it is asleep again."""
    was_asleep, is_accepted, outcome = keeper.state == "asleep", False, None
    try:
        with suppress(EOFError, OSError), closing(call(keeper)) as line:
            paths, is_tty = list(map(str, files)), sys.stderr.isatty()
            line.send(files=paths, handover=to_json(handover), is_tty=is_tty)
            is_accepted = line.receive(_ANSWER_S if was_asleep else None)["accepted"]
            outcome = from_json(Outcome, _relay(line, "outcome"))
            _relay(line, "asleep")
            return outcome
    except BaseException:
        keeper.stop()
        raise
    keeper.stop()
    if outcome or not is_accepted:
        return outcome
    if was_asleep:
        return Outcome(False, replace(handover, why="The kept engine died, so a new one starts"))
    return Outcome(
        False, handover, "its process died. If the system killed it, it needs more memory"
    )


def _relay(line: Line, awaited: str) -> object:
    """Show the keeper's text until the awaited message comes, and return that."""
    while awaited not in (message := line.receive()):
        with suppress(OSError):  # A terminal that was closed is no reason to stop.
            print(message["text"], end="", file=sys.stderr, flush=True)
    return message[awaited]
