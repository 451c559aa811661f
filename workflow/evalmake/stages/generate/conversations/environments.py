"""What a conversation needs of an environment, and the user's, each in a process of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, BinaryIO, Protocol

from evalmake.errors import EvalmakeError, some
from evalmake.system.preemption import wait_for_own_signal
from evalmake.tasks.conversation.messages import checked_reply
from evalmake.tasks.conversation.script import Message, Script

# Messages to add, text to add to the assistant's own, or None to end.
Observation = list[Message] | str | None

_IMPORT_S = 600


class SampleFailed(Exception):
    """An environment raised, hung or died. Unlike an `EvalmakeError`, this is stored."""


class Session(Protocol):
    """One sample's environment. `step` and `result` may block, and are called on any thread."""

    has_state: bool  # If not, a stored observation can stand in for a step.

    def step(self, message: Message) -> Observation: ...

    def result(self) -> Any: ...

    def close(self) -> None: ...


class Host:
    """The process that has imported a user's class. It is started when it is first needed."""

    def __init__(self, reference: str, code: dict[str, str]) -> None:
        self._reference, self._code = reference, code
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._control, self._their_end = socket.socketpair()
        self._greeting: dict[str, Any] = {}

    def connect(self) -> socket.socket:
        """Return a socket to a new process. Raises `EvalmakeError` if there can be none."""
        with self._lock:
            self._greeting = self._greeting or self._start()
            if error := self._greeting["error"]:
                raise EvalmakeError(f"where the model runs, {error}")
            self.check_code(self._greeting["code"])
            ours, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            return ours

    def check_code(self, code: dict[str, str]) -> None:
        """Raise unless the code that has run is that which the conversations' keys cover."""
        # The keys may cover more: what the task's `transform` imports from the same folder.
        if any(self._code.get(name, hashed) != hashed for name, hashed in code.items()):
            raise EvalmakeError(f"{self._reference} changed while the run was going on. Run again")
        if late := [name.partition(":")[2] for name in code.keys() - self._code.keys()]:
            raise EvalmakeError(
                f"{self._reference} imports {some(late)} only as it runs, so an edit there would "
                "go unnoticed. Import it at the top of the file"
            )

    def close(self) -> None:
        self._control.close()
        self._their_end.close()
        if self._process:
            self._process.kill()
            self._process.wait()

    def _start(self) -> dict[str, Any]:
        number, module = self._their_end.fileno(), "evalmake.tasks.conversation.host"
        command = [sys.executable, "-u", "-m", module, str(number), self._reference]
        with self._their_end:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                pass_fds=[number],
                env=os.environ | {"PYTHONHASHSEED": "0"},  # so that sets keep their order
            )
        self._control.settimeout(_IMPORT_S)
        with suppress(OSError, ValueError), self._control.makefile("rb") as lines:
            return dict(json.loads(lines.readline()))
        return {"error": f"importing {self._reference} hung, or ended its process"}


class UserSession:
    has_state = True

    def __init__(self, host: Host, script: Script, timeout_s: float) -> None:
        self._host, self._script, self._timeout_s = host, script, timeout_s
        self._channel: tuple[socket.socket, BinaryIO] | None = None
        self._pid = 0

    def step(self, message: Message) -> Observation:
        try:
            return checked_reply(self._call("step", message), message)
        except ValueError as error:
            raise SampleFailed(str(error)) from None

    def result(self) -> Any:
        return self._call("result")

    def close(self) -> None:
        if self._pid:
            with suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGKILL)
        for end in self._channel or ():
            end.close()
        self._pid = 0

    def _call(self, method: str, *arguments: Any) -> Any:
        if not self._channel:
            try:
                channel = self._host.connect()
                self._channel = channel, channel.makefile("rb")
                self._pid = json.loads(self._channel[1].readline())["pid"]
            except (OSError, ValueError) as error:
                raise EvalmakeError(
                    f"no process could be started for the environment ({error}). "
                    "Lower `environment.concurrency`"
                ) from None
            channel.settimeout(self._timeout_s)
            self._call("__init__", self._script.row, self._script.seed)

        channel, lines = self._channel
        asked = {"method": method, "arguments": arguments, "timeout_s": self._timeout_s}
        try:
            channel.sendall(json.dumps(asked).encode() + b"\n")
            reply = json.loads(lines.readline(), parse_constant=lambda _: None)
        except TimeoutError:
            raise SampleFailed(f"`{method}` took over {self._timeout_s:g} s") from None
        except (OSError, ValueError):
            wait_for_own_signal()
            raise SampleFailed(f"its process ended in `{method}`") from None
        self._host.check_code(reply["code"])
        if "error" in reply:
            raise SampleFailed(f"`{method}`: {reply['error']}")
        return reply["value"]
