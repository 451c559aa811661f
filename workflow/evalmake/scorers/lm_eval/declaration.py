"""What the scorer of lm-eval's tasks declares."""

from typing import Any

from evalmake.config.section import mistake
from evalmake.config.tasks import Task
from evalmake.scorers.registry import ScorerInfo


def _check_task(task: Task, _options: dict[str, Any]) -> None:
    if not task.lm_eval:
        raise mistake("scorer", "this scores only lm-eval's tasks, such as `lm_eval: gsm8k`")


SCORER = ScorerInfo(
    make="evalmake.scorers.lm_eval.scorer:LmEvalScorer",
    metrics=(),
    check_task=_check_task,
    needs_target=False,
    can_be_combined=False,
    is_slow=True,
    summary_file="results.json",
)
