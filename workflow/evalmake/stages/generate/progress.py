"""Show an attempt's progress, and save it for `evalmake status` and `usage.csv`."""

import threading
import time
from contextlib import suppress
from typing import Self, TextIO

from tqdm import tqdm

from evalmake.cluster.attempts import Attempt
from evalmake.errors import some

_SAVE_EVERY_S = 1.0
_LINE_EVERY_S = 30.0  # where the output is a file


class Progress:
    """Saves and shows progress from a thread, so that it stays fresh while an engine loads."""

    def __init__(self, attempt: Attempt, terminal: TextIO) -> None:
        self._attempt, self._terminal = attempt, terminal
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._save()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._save()
        self._show("\n")

    def _watch(self) -> None:
        shown = time.monotonic()
        while not self._done.wait(_SAVE_EVERY_S):
            self._save()
            if self._terminal.isatty():
                self._show("")
            elif time.monotonic() - shown > _LINE_EVERY_S:
                shown = time.monotonic()
                self._show("\n")

    def _save(self) -> None:
        with suppress(OSError):  # If the disk is full, the store says so.
            self._attempt.save()

    def _show(self, end: str) -> None:
        erase = "\r\x1b[K" if self._terminal.isatty() else ""
        with suppress(OSError):  # A terminal that was closed is no reason to stop.
            self._terminal.write(erase + progress_line(self._attempt) + end)
            self._terminal.flush()


def progress_line(attempt: Attempt) -> str:
    """Return one line of progress. The time left goes by cost, as requests differ in length."""
    name = some(attempt.models, 1)
    if attempt.state == "starting":
        return f"{name}: loading, {attempt.start_s:.0f} s"
    rate = (attempt.output_tokens or attempt.prompt_tokens) / max(attempt.generate_s, 1e-3)
    left = "?"
    if attempt.cost:
        left = tqdm.format_interval(
            attempt.generate_s * max(attempt.planned_cost / attempt.cost - 1, 0)
        )
    pace = f"{rate:,.0f} tokens/s, ETA {left}"
    return tqdm.format_meter(
        attempt.requests,
        attempt.planned,
        attempt.generate_s,
        prefix=name,
        bar_format=f"{{desc}} |{{bar:16}}| {{n}}/{attempt.planned}, {pace}",
    )
