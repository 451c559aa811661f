"""Run Python programs inside bubblewrap, one process each."""

import json
import math
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.scorers.code.sandbox.seccomp import one_process_filter
from evalmake.system.preemption import wait_for_own_signal

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_FILE_BYTES = 8 << 20  # for its output, and for each file that it writes
_SCRATCH_BYTES = 64 << 20
_ENVIRONMENT = {"HOME": "/tmp", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1"}
_REFUSAL = "generated code runs only in a sandbox, and there is no working one here"


class Sandbox:
    """No network, no other process, and no file but the system's and this Python's, read-only."""

    def __init__(self, timeout_s: float, memory_mb: int) -> None:
        if not (bwrap := shutil.which("bwrap")):
            raise EvalmakeError(f"{_REFUSAL}: bwrap is not on the PATH. Install bubblewrap")
        # The limit is on CPU time, so that a busy machine fails no sample. The clock ends a sleep.
        self._wait_s = 3 * timeout_s + 5
        self._limits = {
            "RLIMIT_CPU": math.ceil(timeout_s),
            "RLIMIT_AS": memory_mb << 20,
            "RLIMIT_FSIZE": _FILE_BYTES,
            "RLIMIT_NOFILE": 64,
            "RLIMIT_CORE": 0,
        }
        self._command, self._filter = [bwrap, *_walls()], one_process_filter()
        self._inside = Path(__file__).with_name("inside.py").read_text(encoding="utf-8")
        if failure := self.run("import json"):
            raise EvalmakeError(
                f"{_REFUSAL}. It needs bubblewrap 0.7 or later, and user namespaces. A trial of "
                f"it ended with: {failure}"
            )

    def run(self, program: str, longest: int = 200) -> str | None:
        """None if the program ran to its end, or else what stopped it, in so many characters."""
        token = secrets.token_hex(16)
        said = self._run({"program": program, "token": token, "longest": longest})
        return None if said == token else said

    def output_of(self, program: str, longest: int) -> str:
        """Return what a program prints, its last expression's value and any error, cut short."""
        token = secrets.token_hex(16)
        said = self._run({"program": program, "token": token, "longest": longest, "shows": True})
        return said.removesuffix(token).rstrip()

    def _run(self, asked: dict[str, Any]) -> str:
        job, token = json.dumps(asked | {"limits": self._limits}), asked["token"]
        with tempfile.TemporaryFile() as rules, tempfile.TemporaryFile() as given:
            for file, content in ((rules, self._filter), (given, job.encode())):
                file.write(content)
                file.seek(0)
            python = [sys.executable, "-s", "-B", "-c", self._inside]
            with subprocess.Popen(
                [*self._command, "--seccomp", str(rules.fileno()), *python],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[rules.fileno()],
                env=_ENVIRONMENT,
            ) as process:
                assert process.stdout
                with suppress(subprocess.TimeoutExpired):
                    process.wait(self._wait_s)
                process.kill()
                code = process.wait()
                said = process.stdout.read(3000 + 8 * asked["longest"]).decode(errors="replace")
        if said == token or ("shows" in asked and said.endswith(token)):
            return said
        if code in (-signal.SIGKILL, 128 + signal.SIGKILL, 128 + signal.SIGXCPU):
            return "timeout"
        if code in (-signal.SIGTERM, 128 + signal.SIGTERM):
            wait_for_own_signal()
        return said.strip() or f"exited early with status {code}"


def _walls() -> list[str]:
    home, walls = Path.home().resolve(), ["--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp"]
    python = {sys.prefix, sys.base_prefix, os.path.realpath(sys.base_prefix)}
    for path in (*_SYSTEM, *sorted(python)):
        if not home.is_relative_to(Path(path).resolve()):
            walls += ["--ro-bind-try", path, path]
    walls += ["--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"]
    walls += ["--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534"]
    return [*walls, "--cap-drop", "ALL", "--new-session", "--die-with-parent"]
