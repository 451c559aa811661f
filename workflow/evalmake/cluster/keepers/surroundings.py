"""All that a keeper took in when it started. It serves only jobs for which that is the same."""

import os
import site
import sys
from collections.abc import Mapping
from pathlib import Path

from evalmake.bundle import PACKAGE
from evalmake.system.digests import digest
from evalmake.system.file_hashes import mark

# Every environment variable counts, since a model's own code may read any, but for these: they
# differ between one user's terminals, or between the processes of one run.
_IGNORED = frozenset(
    {
        *("_", "PWD", "OLDPWD", "SHLVL", "PS1", "LS_COLORS", "COLUMNS", "LINES", "COLORTERM"),
        *("DISPLAY", "STY", "GPG_TTY", "TMPDIR", "TMP", "TEMPDIR", "TEMP", "PYTHONPATH"),
        *("EVALMAKE_HANDOVER", "EVALMAKE_SHARE_GPUS"),
    }
)
_IGNORED_PREFIXES = ("SSH_", "TERM", "TMUX", "WINDOW", "XDG_SESSION_", "DBUS_", "VSCODE_")


def surroundings(environment: Mapping[str, str], engine: str, deterministic: bool) -> str:
    """Return a digest of the code, the libraries, the variables and the working directory.

    The variables name the GPUs. `deterministic` counts because libraries read it on import.
    """
    variables = {
        name: value
        for name, value in sorted(environment.items())
        if name not in _IGNORED and not name.startswith(_IGNORED_PREFIXES)
    }
    search_path = list(dict.fromkeys(environment.get("PYTHONPATH", "").split(os.pathsep)))
    folders = [*search_path, *site.getsitepackages(), site.getusersitepackages()]
    installed = [path for folder in folders for path in sorted(Path(folder).glob("*.dist-info"))]
    files = [(str(path), mark(path)) for path in (*sorted(PACKAGE.rglob("*.py")), *installed)]
    here = str(Path.cwd()), Path.cwd().stat().st_ino
    cores = sorted(os.sched_getaffinity(0))
    return digest(sys.executable, search_path, files, variables, here, cores, engine, deterministic)
