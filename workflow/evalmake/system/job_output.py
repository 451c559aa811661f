"""Send what libraries print to a log, and keep the terminal for evalmake's own words."""

import os
import sys
from pathlib import Path
from typing import TextIO

from evalmake.system.terminal import printable

_terminals: list[TextIO] = []


def announce(message: str) -> None:
    """Tell the user now, rather than in the receipt's notices when the job has ended."""
    for stream in (sys.stderr, *_terminals):
        print(printable(message), file=stream, flush=True)


def divert_to(log: Path) -> TextIO:
    """Point this process's output, and its children's, at the log. Return the old stderr."""
    terminal = keep_terminal()
    write_output_to(log)
    return terminal


def keep_terminal() -> TextIO:
    """Return a stream that goes on writing to where stderr does now."""
    _terminals.append(os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace"))
    return _terminals[-1]


def write_output_to(log: Path) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def restore(terminal: TextIO) -> None:
    """Undo `divert_to`."""
    sys.stdout.flush()
    sys.stderr.flush()
    os.dup2(terminal.fileno(), 1)
    os.dup2(terminal.fileno(), 2)
