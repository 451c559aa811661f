"""Ask math-verify whether two expressions are equal, in a process that can be killed.

Its own time limit is a signal handler, which cannot interrupt arithmetic on a huge integer.
"""

import json
import os
import selectors
import subprocess
import sys
import weakref
from contextlib import suppress
from pathlib import Path

from evalmake.errors import EvalmakeError

WORKER = Path(__file__).with_name("equivalence_worker.py")
# Importing sympy from a cold network file system is slow, and is no answer's fault.
START_TIMEOUT_S = 300.0
FAILURES = ("timeout", "crashed")


class Undecided(Exception):
    """A comparison did not finish. The message is "timeout" or "crashed"."""


class Equivalence:
    """Starts its process when first asked, and again after a failure. Not for several threads."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: dict[tuple[str, ...], str] = {}

    def holds(self, target: str, answer: str, timeout_s: float) -> bool:
        return self._request((target, answer), timeout_s) == "equal"

    def signature(self, answer: str, timeout_s: float) -> str:
        """A key that equivalent expressions share. It is empty if the answer is no expression."""
        return self._request((answer,), timeout_s).removeprefix("=")

    def close(self) -> None:
        if self._process:
            self._stop()
            self._process = None

    def _request(self, expressions: tuple[str, ...], timeout_s: float) -> str:
        """Each is sent once, so samples that agree get one verdict and one wait."""
        if expressions not in self._replies:
            self._replies[expressions] = self._ask(expressions, timeout_s)
        if (reply := self._replies[expressions]) in FAILURES:
            raise Undecided(reply)
        return reply

    def _ask(self, expressions: tuple[str, ...], timeout_s: float) -> str:
        process = self._process
        if process is None or process.poll() is not None:
            process = self._start()
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps([timeout_s, *expressions]).encode() + b"\n")
        reply = _reply(process, timeout_s)
        if reply in FAILURES:
            self.close()
        return reply

    def _start(self) -> subprocess.Popen[bytes]:
        self.close()
        # -P keeps this folder off the path, where its modules would hide others of the same name.
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", str(WORKER), str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        )
        self._stop = weakref.finalize(self, _kill, process)
        if _reply(process, START_TIMEOUT_S) != "ready":
            self.close()
            raise EvalmakeError(
                "The `math` scorer could not start math-verify. Its error is in the log."
                " `pip install math-verify` installs it."
            )
        return process


def _reply(process: subprocess.Popen[bytes], timeout_s: float) -> str:
    assert process.stdout
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        if not selector.select(timeout_s):
            return "timeout"
    return process.stdout.readline().decode().strip() or "crashed"


def _kill(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
