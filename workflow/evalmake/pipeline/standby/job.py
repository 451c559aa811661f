"""`python -m evalmake.pipeline.standby.job ORDER LOG` is the job of any stage but generate.

It imports next to nothing, unless it must do the work itself.
"""

import json
import os
import signal
import socket
import sys
from pathlib import Path

from evalmake.system.peers import is_same_user


def main(order: Path, log: Path) -> int:
    if (code := hand_to_standby(order, log)) is not None:
        return code
    from evalmake.pipeline import worker

    return worker.main(order, log)


def hand_to_standby(order: Path, log: Path) -> int | None:
    """Return the worker's exit code, or None if no standby takes the job."""
    request = json.dumps([str(order), str(log), dict(os.environ)]) + "\n"
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(json.loads(order.read_bytes())["standby"])
            if not is_same_user(connection):
                return None
            connection.sendall(request.encode())
            replies = connection.makefile("rb")
            if not replies.readline():
                return None
        except OSError:
            return None
        if code := replies.readline():
            return int(code)
    print(f"Error: the job's process died (details may be in {log})", file=sys.stderr)
    return 1


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is to print no traceback.
    # Tearing down what was imported takes longer than many a job.
    os._exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
