"""Go on with a shard in a new process. Nothing else surely frees a broken engine's GPU."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from evalmake.engines.interface import Savings
from evalmake.stages.receipts import from_json, to_json
from evalmake.system.atomic import write_json

_HANDOVER_FILE = "EVALMAKE_HANDOVER"


@dataclass
class Handover:
    """What one process of a job tells the next."""

    errors: dict[str, str] = field(default_factory=dict)  # by model identity or request key
    done: list[str] = field(default_factory=list)  # the names of blocks that had their turn
    savings: Savings | None = None  # to start with, after running out of memory
    was_helping: bool = False  # with other shards' work
    has_replayed: bool = False  # conversations, as far as that went without an engine
    why: str = ""  # the new process is needed, if no model has failed for it


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of one process's turn at a job."""

    finished: bool  # If not, and there is no error, a new process goes on.
    handover: Handover
    error: str = ""  # that fails the whole job


def read_handover() -> Handover:
    """Return what the process before this one left. A job's first process gets an empty one."""
    file = os.environ.get(_HANDOVER_FILE)
    return from_json(Handover, json.loads(Path(file).read_bytes())) if file else Handover()


def start_afresh(marker: Path, handover: Handover) -> NoReturn:
    """Replace this process with a new one for the same shard."""
    file = marker.with_suffix(f".{os.getpid()}.handover")
    write_json(file, to_json(handover))
    os.environ[_HANDOVER_FILE] = str(file)
    os.execv(sys.executable, sys.orig_argv)
