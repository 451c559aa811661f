"""The standbys themselves. One process does the imports that they share, and forks them.

A job learns from its socket that a standby is gone, so no other process holds that socket.
"""

import json
import multiprocessing
import os
import socket
import sys
from collections.abc import Mapping
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path

from evalmake.pipeline import worker
from evalmake.pipeline.orders import Duty
from evalmake.stages.receipts import from_json
from evalmake.system.job_output import divert_to
from evalmake.system.loaded_code import is_unchanged, loaded_code
from evalmake.system.peers import is_same_user

_SHARED = ("evalmake.config.experiment", "evalmake.system.tables")
_POLL_S = 0.05
_Fork = multiprocessing.get_context("fork").Process
_ENVIRONMENT_AT_START = set(os.environ.items())


def main(lifeline: int, duties: Mapping[int, Duty]) -> None:
    """`lifeline` is a pipe that the driver closes. `duties` are by their sockets' descriptors."""
    divert_to(Path(os.devnull))
    worker.set_up_process()
    for module in _SHARED:
        import_module(module)
    others = set(duties)
    for descriptor, duty in duties.items():
        others.remove(descriptor)
        _Fork(target=_stand_by, args=(duty, descriptor, others, lifeline)).start()
        os.close(descriptor)
    for standby in multiprocessing.active_children():
        standby.join()


def _stand_by(duty: Duty, descriptor: int, others: set[int], lifeline: int) -> None:
    for other in others:
        os.close(other)
    with socket.socket(fileno=descriptor) as listener:
        while duty.after and not (wait([listener, lifeline], _POLL_S) or duty.after.exists()):
            pass
        if wait([lifeline], 0):
            return
        worker.import_stage(duty.entry_point, duty.imports)
        code = loaded_code()
        while lifeline not in wait([listener, lifeline]) and is_unchanged(code):
            with listener.accept()[0] as job:
                if is_same_user(job):
                    _Fork(target=_do_job, args=(job, listener)).start()


def _do_job(job: socket.socket, listener: socket.socket) -> None:
    """Read a line of JSON. Reply with a line at once, and with the exit code at the end."""
    listener.close()
    with job.makefile("rw", encoding="ascii") as lines:
        order, log, environment = json.loads(lines.readline())
        print("accepted", file=lines, flush=True)
        os.environ.update(environment.items() - _ENVIRONMENT_AT_START)
        print(worker.main(Path(order), Path(log)), file=lines, flush=True)
    os._exit(0)


if __name__ == "__main__":
    given = json.loads(sys.argv[2])
    main(int(sys.argv[1]), {int(key): from_json(Duty, duty) for key, duty in given.items()})
    os._exit(0)
