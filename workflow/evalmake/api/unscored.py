"""Tell a failed evaluation from one that lacks only the sweeps that are yet to be trained."""

import os

from evalmake.api.launch import Launch
from evalmake.api.selection import checked_config
from evalmake.data.pins import Pins
from evalmake.models.sweeps.arrivals import sweep_patterns
from evalmake.models.sweeps.checkpoints import matching_folders
from evalmake.pipeline.run import Run
from evalmake.stages.receipts import Receipt
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.score.spec import SCORE


def first_unscored(launch: Launch, trained: str) -> str | None:
    """Return what a failed run lacks, or None if that is only other sweeps with no checkpoint yet.

    The runs of a grid are trained one after another. `trained` is the glob of the present one.
    """
    config = checked_config(launch.files)
    run = Run(config, launch.layout, Pins())
    to_come = {
        name
        for name, pattern in sweep_patterns(config).items()
        if not matching_folders(pattern) and os.path.abspath(pattern) != os.path.abspath(trained)  # noqa: PTH100
    }
    unscored = [step for step in run.graph.of_stage(SCORE) if step.receipt not in run.current]
    for step in (step for step in unscored if step.names[0] not in to_come):
        receipt = Receipt.read(step.receipt)
        return f"{' on '.join(step.names)}: {(receipt and receipt.error) or 'it was not scored'}"
    is_reported = unscored and ReportFiles(launch.layout.results).summary.exists()
    return None if is_reported else "the run ended after scoring, with an error"
