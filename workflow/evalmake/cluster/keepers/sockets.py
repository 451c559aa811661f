"""Start a keeper, and exchange JSON messages with it through its Unix socket."""

import json
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from evalmake.cluster.keepers.records import Keeper, keepers_folder
from evalmake.cluster.keepers.surroundings import surroundings
from evalmake.system.peers import is_same_user
from evalmake.system.processes import start_of


class Line:
    """One job's connection. Both methods raise `OSError` or `EOFError` if the other end is gone."""

    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(True)
        self._connection = Connection(connected.detach())

    def send(self, **message: Any) -> None:
        self._connection.send_bytes(json.dumps(message).encode())

    def receive(self, timeout_s: float | None = None) -> dict[str, Any]:
        if not self._connection.poll(timeout_s):
            raise TimeoutError
        return dict(json.loads(self._connection.recv_bytes()))

    def close(self) -> None:
        self._connection.close()


def start_keeper(
    environment: Mapping[str, str], engine: str, deterministic: bool, preload: str = ""
) -> tuple[Keeper, int]:
    """Return a new keeper, and the descriptor that reserves it.

    Its socket listens at once. If no job comes, it ends when this process does. `preload` is
    what the engine declares by that name, to be called while the keeper waits.
    """
    keepers_folder().mkdir(mode=0o700, exist_ok=True)
    gpus = environment.get("CUDA_VISIBLE_DEVICES", "")
    digest = surroundings(environment, engine, deterministic)
    keeper = Keeper(secrets.token_hex(4), 0, None, str(Path.cwd()), engine, gpus, digest)
    lock = keeper.reserve()
    assert lock is not None
    with socket.socket(socket.AF_UNIX) as listener, _address(keeper) as address:
        listener.bind(address)
        keeper.file("socket").chmod(0o600)
        listener.listen()
        words = keeper.id, listener.fileno(), os.getpid(), preload, int(deterministic)
        keeper.pid = subprocess.Popen(
            [sys.executable, "-P", "-m", "evalmake.stages.generate.keeper", *map(str, words)],
            env=environment,
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ).pid
    keeper.process_start = start_of(keeper.pid)
    keeper.save()
    return keeper, lock


def call(keeper: Keeper) -> Line:
    with socket.socket(socket.AF_UNIX) as connection, _address(keeper) as address:
        connection.connect(address)
        return Line(connection)


def answer(listener: socket.socket) -> Line | None:
    """Return the next connection, or None if none comes in time or it is another user's."""
    try:
        connection, _ = listener.accept()
    except TimeoutError:
        return None
    with connection:
        return Line(connection) if is_same_user(connection) else None


@contextmanager
def _address(keeper: Keeper) -> Iterator[str]:
    """Give a short name for its socket, since an address has room for only 107 bytes."""
    path = keeper.file("socket")
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
