"""An engine in a process of its own.

Only the end of a process surely frees a GPU. It also keeps the engine's logging, environment and
CUDA state out of the caller's, and needs no `if __name__ == "__main__"` there.
"""

import os
import secrets
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from evalmake.bundle import python_path
from evalmake.engines.failures import explain
from evalmake.engines.inbox import Inbox
from evalmake.engines.interface import Resumable, Workload
from evalmake.engines.loading import open_engine
from evalmake.engines.stream import take_ready
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.store.requests import Event, FirstToken, Request, Unfinished
from evalmake.system.imports import collect_seldom
from evalmake.system.layout import STATE

_GRACE_S = 20
_SENT_AT_ONCE = 256
_UNFINISHED_EVERY_S = 15  # how often the process tells of its answers in flight


class EngineProcess:
    """An `Engine` for one model, which passes its requests through a pipe to the real one."""

    def __init__(self, model: ResolvedModel, workload: Workload) -> None:
        self.workload = workload
        self._unfinished: list[Unfinished] = []
        self._log = STATE.absolute() / "api" / f"{secrets.token_hex(6)}.log"
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._pipe, theirs = Pipe()
        with theirs, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(self._log)],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONPATH": python_path()},
            )
        try:
            self._pipe.send((model, workload))
            self.made_by: dict[str, Any] = self._receive()
        except BaseException:
            self.close()
            raise

    def swap_weights(self, model: ResolvedModel) -> None:
        raise EvalmakeError("an engine's process keeps the weights that it started with")

    def add_adapter(self, folder: str) -> None:
        raise EvalmakeError("an engine's process keeps the adapter that it started with")

    def run(self, requests: Iterable[Request | None]) -> Iterator[Event]:
        """Send every request that is ready, and yield the answers. The caller limits how many."""
        stream, in_flight, ended = iter(requests), 0, False
        while in_flight or not ended:
            ready, ended = take_ready(stream, _SENT_AT_ONCE)
            if ready:
                in_flight += len(ready)
                with suppress(OSError):  # If it has died, `_receive` says why.
                    self._pipe.send(ready)
            yield None
            if in_flight and len(ready) < _SENT_AT_ONCE:
                event = self._receive()
                if isinstance(event, list):
                    self._unfinished = event
                    continue
                if not isinstance(event, FirstToken):
                    in_flight -= 1
                yield event

    def unfinished(self) -> list[Unfinished]:
        return self._unfinished

    def close(self) -> None:
        self._pipe.close()  # The process takes that as its signal to end.
        try:
            if self._process.wait(_GRACE_S) == 0:
                self._log.unlink(missing_ok=True)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _receive(self) -> Any:
        try:
            message = self._pipe.recv()
        except (EOFError, OSError):
            message = EvalmakeError(f"the engine died. The log is {self._log}")
        if isinstance(message, EvalmakeError):
            raise message
        return message


def _serve(pipe: Connection, log: Path) -> int:
    collect_seldom()
    model, workload = pipe.recv()
    inbox = Inbox()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                inbox.put(pipe.recv())
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller to act on.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=listen, daemon=True).start()
    try:
        with open_engine(model, workload) as engine:
            pipe.send(engine.made_by)
            told_at = time.monotonic()
            for answer in inbox.answers(engine.run):
                if answer:
                    pipe.send(answer)
                elif time.monotonic() - told_at > _UNFINISHED_EVERY_S:
                    told_at = time.monotonic()
                    if isinstance(engine, Resumable) and (unfinished := engine.unfinished()):
                        pipe.send(unfinished)
    except (SystemExit, BrokenPipeError):
        pass
    except Exception as error:
        traceback.print_exc()
        pipe.send(EvalmakeError(explain(error, model.engine, log)))
        return 1
    return 0


if __name__ == "__main__":
    os._exit(_serve(Connection(int(sys.argv[1])), Path(sys.argv[2])))
