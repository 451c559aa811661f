"""Find this user's keepers, and stop them. Each has a record and a socket in a private folder."""

import json
import os
import signal
import socket
import stat
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.system.atomic import write_json
from evalmake.system.file_locks import claim
from evalmake.system.processes import is_running

_GRACE_S = 20  # between asking a keeper to end, and killing it


@dataclass(slots=True)
class Keeper:
    id: str
    pid: int
    process_start: str | None
    project: str  # the working directory, which an engine's own processes cannot change
    engine: str
    gpus: str  # as CUDA_VISIBLE_DEVICES lists them. Empty if that is not set
    surroundings: str  # see `surroundings.py`
    state: str = "starting"  # then working and asleep, in turns
    group: str = ""  # of the shards that its engine can serve. Empty until it has an engine
    models: list[str] = field(default_factory=list)  # of its last job
    idle_since: float = 0.0  # seconds since the epoch
    keep_min: float = 0.0

    def file(self, kind: str) -> Path:
        return keepers_folder() / f"{self.id}.{kind}"

    def save(self) -> None:
        write_json(self.file("json"), asdict(self))

    def is_alive(self) -> bool:
        return self.process_start is not None and is_running(self.pid, self.process_start)

    def reserve(self) -> int | None:
        """Return a descriptor that keeps others away until it is closed, or None if it is taken."""
        return claim(self.file("lock"))

    def stop_if_idle(self) -> bool:
        """End it, unless a job has reserved it. Return whether it has ended."""
        if (lock := self.reserve()) is None:
            return False
        self.stop()
        os.close(lock)
        return True

    def stop(self) -> None:
        """End it, and wait until its GPUs are free."""
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)
        self.wait_for_end()

    def wait_for_end(self) -> None:
        deadline = time.monotonic() + _GRACE_S
        while self.is_alive():
            if time.monotonic() > deadline:
                self._signal(signal.SIGKILL)
            time.sleep(0.02)
        self.remove_files()

    def remove_files(self) -> None:
        for kind in ("json", "socket", "lock"):
            self.file(kind).unlink(missing_ok=True)

    def _signal(self, number: int) -> None:
        if self.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def keepers_folder() -> Path:
    """Return the folder, which may not exist yet. Raises if anyone else could write to it."""
    folder = Path(tempfile.gettempdir(), f"evalmake-engines-{os.getuid()}-{socket.gethostname()}")
    with suppress(FileNotFoundError):
        found = folder.lstat()
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o77:
            raise EvalmakeError(
                f"{folder} is not a folder for you alone, so no engine is kept there. "
                "Remove it, or set TMPDIR"
            )
    return folder


def live_keepers() -> list[Keeper]:
    """Return the keepers, the last used first, and remove what those that died have left."""
    found = []
    for path in keepers_folder().glob("*.json"):
        try:
            keeper = Keeper(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            continue
        if keeper.is_alive():
            found.append(keeper)
        else:
            keeper.remove_files()
    return sorted(found, key=lambda keeper: -keeper.idle_since)
