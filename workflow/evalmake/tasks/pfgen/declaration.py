"""What pfgen-bench declares as a source of tasks."""

from evalmake.tasks.registry import SourceInfo
from evalmake.tasks.templated.declaration import SOURCE as TEMPLATED

SOURCE = SourceInfo(
    items="evalmake.tasks.pfgen.trials:prepare",
    requests="evalmake.tasks.pfgen.trials:Trials",
    check_task=TEMPLATED.check_task,
    chooses_examples=True,
    references="evalmake.tasks.pfgen.references:reference_paths",
    submission="evalmake.tasks.pfgen.leaderboard:write_submission",
)
