"""The process that `start_keeper` starts, which runs the generate jobs that are sent to it.

A job runs here just as in a process of its own. Afterwards the engine sleeps until the next job
or the end of its time. If a job's own process goes away, the keeper saves its answers and ends.

The job sends its files. The keeper replies `accepted`, then any number of `text` for the terminal,
then its `outcome`, and last `asleep` if it stays.
"""

import io
import os
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TextIO, cast

from evalmake.cluster.keepers.records import Keeper, live_keepers
from evalmake.cluster.keepers.sockets import Line, answer
from evalmake.cluster.shards import Shard
from evalmake.engines.loading import Loader
from evalmake.stages.generate.job import run_job, set_up_gpu_process
from evalmake.stages.generate.restarts import Handover
from evalmake.stages.receipts import from_json, to_json
from evalmake.system.loaded_code import is_unchanged, loaded_code

_POLL_S = 0.5
_ORDER_S = 60  # for a job to say what it wants


class _JobsTerminal(io.TextIOBase):
    """Sends text to the job. Holding its terminal instead would keep a pipe open after the run."""

    def __init__(self, line: Line, is_tty: bool) -> None:
        self._line, self._is_tty = line, is_tty

    def write(self, text: str) -> int:
        self._line.send(text=text)
        return len(text)

    def isatty(self) -> bool:
        return self._is_tty


def main(
    name: str, listener: socket.socket, parent: int, preload: str, deterministic: bool
) -> None:
    set_up_gpu_process(0)  # Each job's own process holds the locks on the GPUs.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Until a job comes, there is nothing to save.
    if preload:
        resolve_name(preload)(deterministic)
    listener.settimeout(_POLL_S)
    while not (line := answer(listener)):
        if os.getppid() != parent:
            return
    (keeper,) = (each for each in live_keepers() if each.id == name)
    try:
        with closing(Loader(keeps=True)) as loader:
            while line and (code := _serve(line, keeper, loader)):
                line = _next_job(listener, keeper)
                if not is_unchanged(code):
                    return
    finally:
        keeper.remove_files()


def _serve(line: Line, keeper: Keeper, loader: Loader) -> dict[str, object] | None:
    """Run one job. Return the marks of the loaded code if the engine is then asleep."""
    order = line.receive(_ORDER_S)
    file, marker, log = map(Path, order["files"])
    shard, done = Shard.read(file), threading.Event()
    keeper.state, keeper.group = "working", shard.group
    keeper.models = [member.name for member in shard.members]
    keeper.save()
    line.send(accepted=True)
    watcher = threading.Thread(target=_end_with_job, args=(line, done), daemon=True)
    watcher.start()
    terminal = cast(TextIO, _JobsTerminal(line, order["is_tty"]))
    outcome = run_job(file, marker, log, from_json(Handover, order["handover"]), terminal, loader)
    line.send(outcome=to_json(outcome))
    if not (shard.keep_engine_min and outcome.finished):
        return None
    try:
        if not loader.put_to_sleep():
            return None
    except Exception as error:
        traceback.print_exc()
        terminal.write(f"The engine is not kept, since {error!s:.200}\n")
        return None
    keeper.state, keeper.idle_since, keeper.keep_min = "asleep", time.time(), shard.keep_engine_min
    keeper.save()
    code = loaded_code()
    done.set()
    line.send(asleep=True)
    watcher.join()
    line.close()
    return code


def _end_with_job(line: Line, done: threading.Event) -> None:
    with suppress(EOFError, OSError):
        line.receive()
    if not done.is_set():
        os.kill(os.getpid(), signal.SIGTERM)


def _next_job(listener: socket.socket, keeper: Keeper) -> Line | None:
    """Wait until the time is up, or until its record is deleted and nobody could find it."""
    deadline = time.monotonic() + 60 * keeper.keep_min
    while time.monotonic() < deadline and keeper.file("json").exists():
        if line := answer(listener):
            return line
    return None


if __name__ == "__main__":
    try:
        name, descriptor, parent, preload, deterministic = sys.argv[1:]
        main(
            name, socket.socket(fileno=int(descriptor)), int(parent), preload, deterministic == "1"
        )
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # Tearing down torch's modules would hold the GPU for seconds.
