"""Import an engine's library while the CPU stages run, in a keeper that the first job then uses.

No GPU is touched until that job comes. If none does, the keeper ends with the driver.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import suppress

from evalmake.cluster.keepers.records import live_keepers
from evalmake.cluster.keepers.sockets import start_keeper
from evalmake.cluster.keepers.surroundings import surroundings
from evalmake.cluster.resources import Machine
from evalmake.engines.registry import engine_info
from evalmake.errors import EvalmakeError
from evalmake.pipeline.commands import job_environment
from evalmake.pipeline.run import Run
from evalmake.stages.collect.spec import COLLECT
from evalmake.stages.fingerprint.spec import FingerprintSpec
from evalmake.stages.plan.spec import PLAN
from evalmake.stages.receipts import Receipt
from evalmake.stages.steps import Step
from evalmake.system.devices import visible_gpus
from evalmake.system.layout import history_file


def give_head_start(run: Run, machine: Machine) -> None:
    """Call it before the receipts of outdated steps are removed."""
    if run.experiment.cache_only:
        return
    for spec in _models_with_new_work(run):
        engine = spec.model.engine_name
        if preload := engine_info(engine).preload:
            gpus = spec.model.gpus if isinstance(spec.model.gpus, int) else 1
            environment = _jobs_environment(machine, gpus)
            with suppress(EvalmakeError, OSError):  # The job can do its own imports.
                if not (run.experiment.keep_engine_min and _is_kept(environment, spec)):
                    keeper, lock = start_keeper(environment, engine, spec.deterministic, preload)
                    os.close(lock)
                    atexit.register(_stop_if_unused, keeper.id)
            return


def _models_with_new_work(run: Run) -> Iterator[FingerprintSpec]:
    """Yield the model of each cell that was never complete here, or whose task has been edited.

    Only the plan knows for sure, and later. Files that were merely touched or moved do not count.
    """
    plan = run.step(PLAN.name).spec
    for cell in plan.cells:
        if run.is_current(COLLECT, *cell.names):
            continue
        model, render = run.steps[plan.models[cell.names[0]].receipt], run.steps[cell.receipt]
        asking = render, run.steps[render.spec.items.receipt]
        is_new = not history_file(*cell.names).exists() or any(_is_edited(run, s) for s in asking)
        if is_new and model.spec:
            yield model.spec


def _is_edited(run: Run, step: Step) -> bool:
    receipt = Receipt.read(step.receipt)
    return receipt is not None and receipt.recipe != run.recipes[str(step.receipt)]


def _jobs_environment(machine: Machine, gpus: int) -> dict[str, str]:
    """Return the variables that the first generate job will have, once it has claimed its GPUs."""
    claimed = {"CUDA_VISIBLE_DEVICES": ",".join(visible_gpus()[:gpus])} if machine.gpus else {}
    return job_environment(machine.local_threads(gpus)) | claimed


def _is_kept(environment: dict[str, str], spec: FingerprintSpec) -> bool:
    wanted = surroundings(environment, spec.model.engine_name, spec.deterministic)
    return any(keeper.surroundings == wanted for keeper in live_keepers())


def _stop_if_unused(name: str) -> None:
    for keeper in live_keepers():
        if keeper.id == name and keeper.state == "starting":
            keeper.stop_if_idle()
