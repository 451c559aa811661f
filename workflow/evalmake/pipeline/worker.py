"""Do the steps of one job's order, for any stage but generate."""

import json
import multiprocessing
import os
import secrets
import signal
import sys
import traceback
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from evalmake.errors import ConfigError, EvalmakeError, Unavailable, some
from evalmake.pipeline.code_hash import code_hash
from evalmake.pipeline.orders import Order, OrderedStep
from evalmake.stages.receipts import Receipt, from_json, to_json
from evalmake.stages.steps import Stage
from evalmake.stages.workspace import InheritedError, Results, Workspace, changed_in_mid_run
from evalmake.system.atomic import write_only_while_exists
from evalmake.system.imports import collect_seldom, never_collected
from evalmake.system.job_output import announce, divert_to
from evalmake.system.layout import Layout
from evalmake.system.user_code import code_that_ran

_POLL_S = 0.2
_MOST_MESSAGES = 10


class Worker:
    """Does the steps of one order. Each leaves a receipt, whether it succeeds or not."""

    def __init__(self, order: Order, log: Path) -> None:
        self._order, self._log = order, log
        self.stage: Stage[Any, Any] = resolve_name(order.stage)

    def do(self, steps: Sequence[OrderedStep]) -> None:
        results, stamps = Results(Layout(self._order.results), self._order.recipes), {}
        for step in steps:
            receipt = self._new_receipt(step)
            for path in step.inputs:
                if path not in stamps and (earlier := Receipt.read(path)):
                    stamps[path] = earlier.stamp
                receipt.inputs[str(path)] = stamps.get(path, "")
            work = Workspace(self.stage.name, step.names, results, self._order.capacity, receipt)
            try:
                receipt.result = to_json(self._result(step, work))
            except Exception as error:
                receipt.error = self._describe(error)
                receipt.is_config_error = isinstance(error, ConfigError)
                receipt.is_inherited_error = isinstance(error, InheritedError)
                receipt.is_unavailable = isinstance(error, Unavailable)
            receipt.code = code_that_ran()
            self._save(step, receipt)

    def do_in_child(self, steps: list[OrderedStep], lease: Path) -> None:
        """A crash fails only the step that was being done. Without its `lease`, the job ends."""
        while steps:
            child = multiprocessing.get_context("fork").Process(target=self.do, args=(steps,))
            child.start()
            while child.is_alive():
                child.join(_POLL_S)
                if not lease.exists():
                    child.kill()
                    sys.exit("A later run has taken over from this job")
            if steps := [step for step in steps if not step.receipt.exists()]:
                receipt = self._new_receipt(steps[0])
                receipt.error = f"{_ending(child.exitcode or 0)} (details are in {self._log})"
                self._save(steps.pop(0), receipt)

    def _new_receipt(self, step: OrderedStep) -> Receipt:
        return Receipt(self._order.recipes[str(step.receipt)], secrets.token_hex(8))

    def _result(self, step: OrderedStep, work: Workspace) -> object:
        if step.problem:
            raise EvalmakeError(step.problem)
        return resolve_name(self.stage.entry_point)(from_json(self.stage.spec, step.spec), work)

    def _describe(self, error: Exception) -> str:
        if isinstance(error, EvalmakeError | OSError):
            return str(error)
        traceback.print_exc()
        return f"{type(error).__name__}: {error} (details are in {self._log})"

    def _save(self, step: OrderedStep, receipt: Receipt) -> None:
        for line in filter(None, [*receipt.notices, receipt.error]):
            print(f"{_label(step) or self.stage.name}: {line}", file=sys.stderr)
        receipt.write(step.receipt)


def _ending(code: int) -> str:
    if code == -signal.SIGKILL:
        return "its process was killed, perhaps for lack of memory"
    if code < 0:
        return f"its process died: {signal.strsignal(-code)}"
    return f"its process ended early, with exit status {code}"


def _label(step: OrderedStep) -> str:
    return " on ".join(step.names)


def _report(stage: Stage[Any, Any], steps: Sequence[OrderedStep]) -> bool:
    """Show the steps' notices and errors, like ones once. Return whether the job has failed."""
    labels, has_failed = defaultdict[tuple[str, str], list[str]](list), False
    for step in steps:
        receipt = Receipt.read(step.receipt) or Receipt("", "", error="it left no receipt")
        for notice in receipt.notices:
            labels["", notice].append(_label(step))
        if receipt.error and receipt.has_failed and not receipt.is_inherited_error:
            labels["Error in ", receipt.error].append(_label(step))
        has_failed |= receipt.has_failed and (stage.fails_job or receipt.is_config_error)
    errors_first = sorted(labels, key=lambda message: not message[0])
    for lead, text in errors_first[:_MOST_MESSAGES]:
        announce(f"{lead}{stage.name} {some(labels[lead, text], 2)}".rstrip() + f": {text}")
    if len(labels) > _MOST_MESSAGES:
        announce(f"{stage.name}: {len(labels) - _MOST_MESSAGES:,} more messages are in its log")
    return has_failed


def set_up_process() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    collect_seldom()


def import_stage(entry_point: str, imports: Iterable[str]) -> None:
    """Import a stage, and what its steps name as their `imports`, once for all the children."""
    with never_collected():
        resolve_name(entry_point)
        for heavy in filter(None, imports):
            with suppress(Exception):  # The steps that need it then fail, and say why.
                resolve_name(heavy)


def main(order_file: Path, log: Path) -> int:
    """Do a job, and return its exit code."""
    set_up_process()
    divert_to(log)
    order = from_json(Order, json.loads(order_file.read_bytes()))
    worker = Worker(order, log)
    stage = worker.stage
    if order.heading:
        announce(order.heading)
    try:
        import_stage(stage.entry_point, dict.fromkeys(step.imports for step in order.steps))
        if code_hash(stage.entry_point) != order.code:
            raise changed_in_mid_run("evalmake's own code")
        if not order_file.exists():
            return 1
        write_only_while_exists(order_file)
        for step in order.steps:
            step.receipt.unlink(missing_ok=True)
        for _, steps in groupby(sorted(order.steps, key=_process), key=_process):
            worker.do_in_child(list(steps), order_file)
    except (EvalmakeError, OSError, ImportError) as error:
        announce(f"Error in {stage.name}: {error}")
        return 1
    return int(_report(stage, order.steps))


def _process(step: OrderedStep) -> str:
    return step.process
