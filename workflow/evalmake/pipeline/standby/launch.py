"""The driver's side: start the standbys, which end when the driver does."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from evalmake.pipeline.commands import job_environment
from evalmake.pipeline.orders import Duty
from evalmake.stages.receipts import to_json


def start_standbys(duties: Sequence[Duty], at_exit: ExitStack) -> None:
    """Their sockets listen at once. Closing `at_exit` ends them, and waits for that."""
    with suppress(OSError), ExitStack() as handed_over:
        by_descriptor = {}
        for duty in duties:
            listener = handed_over.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(duty.address)
            listener.listen()
            by_descriptor[listener.fileno()] = to_json(duty)
        lifeline, our_end = os.pipe()
        handed_over.callback(os.close, lifeline)
        words = str(lifeline), json.dumps(by_descriptor)
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "evalmake.pipeline.standby.server", *words],
            env=job_environment(threads=1),
            pass_fds=[lifeline, *by_descriptor],
        )
        at_exit.callback(server.wait)
        at_exit.callback(os.close, our_end)
