"""Send scores to one tracker, from a process of its own that is ended if it takes too long."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pkgutil import resolve_name

from pydantic import TypeAdapter

from evalmake.bundle import PACKAGE
from evalmake.config.trackers import Tracker
from evalmake.trackers.curves import Curves

_SENDERS = {
    "tensorboard": "evalmake.trackers.tensorboard:send",
    "mlflow": "evalmake.trackers.mlflow:send",
    "wandb": "evalmake.trackers.wandb:send",
}
# The user's own settings win over these.
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_SILENT": "true",
}


@dataclass(frozen=True, slots=True)
class _Delivery:
    tracker: Tracker
    runs: list[Curves]


def deliver(tracker: Tracker, runs: list[Curves], python: str = sys.executable) -> str | None:
    """Send what the tracker lacks. Return why that failed, or None if it did not."""
    path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.getenv("PYTHONPATH")]))
    try:
        done = subprocess.run(
            [python, "-P", "-m", "evalmake.trackers.delivery"],
            input=TypeAdapter(_Delivery).dump_json(_Delivery(tracker, runs)),
            env=_ENVIRONMENT | os.environ | {"PYTHONPATH": path},
            capture_output=True,
            timeout=tracker.timeout_s,
            start_new_session=True,  # so that no library can ask for a password on the terminal
        )
    except subprocess.TimeoutExpired:
        return f"it did not finish within `timeout_s: {tracker.timeout_s:g}`"
    if not done.returncode:
        return None
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"its process ended with status {done.returncode}"


def _main() -> None:
    delivery = TypeAdapter(_Delivery).validate_json(sys.stdin.buffer.read())
    name = delivery.tracker.name
    try:
        resolve_name(_SENDERS[name])(delivery.tracker, delivery.runs)
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. Run `pip install 'evalmake[{name}]'`")
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))


if __name__ == "__main__":
    _main()
