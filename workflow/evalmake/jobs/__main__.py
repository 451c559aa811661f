"""`python -m evalmake.jobs SPEC LOG` runs one job of any stage but generate."""

import gc
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from evalmake.errors import ConfigError, EvalmakeError
from evalmake.jobs.spec import Spec
from evalmake.receipts import write_receipt
from evalmake.system.atomic import write_text
from evalmake.system.imports import collect_seldom
from evalmake.system.job_output import divert_to, restore
from evalmake.system.terminal import say

# Every cell waits for these stages, through the plan. So they pass an error on in their receipt,
# and it is the collect job of each cell concerned that fails.
_BEFORE_THE_PLAN = ("fetch_data", "fetch_model", "prepare", "fingerprint", "render", "rubric")


def main(spec: Spec, log: Path) -> int:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    collect_seldom()
    terminal = divert_to(log)
    spec.receipt.unlink(missing_ok=True)
    fatal = spec.stage not in _BEFORE_THE_PLAN
    try:
        findings = import_module(f"evalmake.jobs.{spec.stage}").run(spec)
    except Exception as error:
        fatal |= isinstance(error, ConfigError)
        findings = {"error": describe(error, log)}
        print(findings["error"], file=sys.stderr)
    restore(terminal)
    label = " ".join([spec.stage, *spec.names])
    for notice in findings.get("notices", []):
        say(f"{label}: {notice}")
    if "error" in findings:
        say(f"Error in {label}: {findings['error']}")
        if fatal:
            with suppress(OSError):
                write_text(spec.layout.failure(spec.stage, *spec.names), findings["error"])
            return 1
    write_receipt(spec.receipt, spec.recipe, findings)
    return 0


def describe(error: Exception, log: Path) -> str:
    if isinstance(error, EvalmakeError | OSError):
        return str(error)
    traceback.print_exc()
    return f"{type(error).__name__}: {error} (details are in {log})"


if __name__ == "__main__":
    code = main(Spec.read(Path(sys.argv[1])), Path(sys.argv[2]))
    gc.freeze()  # Tearing down what was imported takes longer than many a job.
    sys.exit(code)
