"""`python -m evalmake.tasks.conversation.host SOCKET file.py:Class` runs a user's environment.

It imports the class once. For each socket that it is then sent, it forks a process, which holds
one sample's object and answers lines of JSON. Each of them ends when its socket is closed.
"""

import json
import math
import os
import random
import signal
import socket
import sys
import traceback
from typing import Any

import numpy.random

from evalmake.errors import EvalmakeError
from evalmake.system.user_code import (
    code_hashes,
    code_that_ran,
    describe,
    load_object,
    running_code_of,
)

_GRACE_S = 10  # after its time limit, until it ends itself, in case that its job has been killed


def main(control: socket.socket, reference: str) -> None:
    try:
        kind, error = load_object(reference), None
    except EvalmakeError as caught:
        kind, error = None, str(caught)
    control.sendall(_line({"error": error, "code": _code(reference)}))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody waits for the children.
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as channel:
            if os.fork() == 0:
                try:
                    control.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    os.setpgid(0, 0)  # So that what it starts is ended with it.
                    _serve(channel, kind, reference)
                finally:
                    os._exit(0)


def _serve(channel: socket.socket, kind: Any, reference: str) -> None:
    channel.sendall(_line({"pid": os.getpid()}))
    instance = None
    for asked in map(json.loads, channel.makefile("rb")):
        method, arguments = asked["method"], asked["arguments"]
        signal.alarm(math.ceil(asked["timeout_s"]) + _GRACE_S)
        try:
            with running_code_of(reference):
                if method == "__init__":
                    random.seed(arguments[1])
                    numpy.random.seed(arguments[1])  # or every sample would draw the same numbers
                    instance, value = kind(*arguments), None
                    if getattr(instance, "tools", None) != getattr(kind, "tools", None):
                        raise ValueError(
                            "it sets `tools` on the object, too late for the prompt. Set them on "
                            "the class, or give each row its own with the task's `tools`"
                        )
                else:
                    value = getattr(instance, method, lambda: None)(*arguments)
            reply = _line({"value": value, "code": _code(reference)})
        except Exception as error:
            traceback.print_exc()
            said = describe(error).encode(errors="backslashreplace").decode()
            reply = _line({"error": said, "code": _code(reference)})
        signal.alarm(0)
        channel.sendall(reply)


def _code(reference: str) -> dict[str, str]:
    return code_hashes({"environment": reference}, code_that_ran())


def _line(values: dict[str, Any]) -> bytes:
    return json.dumps(values, ensure_ascii=False, default=_plain).encode() + b"\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # of NumPy or PyTorch
        return value.tolist()
    raise TypeError(f"it returned {type(value).__name__}, which JSON cannot hold")


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
