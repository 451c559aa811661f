"""What the code scorer declares."""

from typing import Any

from evalmake.config.tasks import Task
from evalmake.scorers.registry import COUNT, POSITIVE, STRING, ScorerInfo


def _check_task(task: Task, options: dict[str, Any]) -> None:
    if "program" not in options and not task.target:
        raise ValueError("the code scorer needs the tests as `target`, or a `program`")


SCORER = ScorerInfo(
    make="evalmake.scorers.code.scorer:CodeScorer",
    libraries=("markdown-it-py",),
    options={"program": STRING, "timeout_s": POSITIVE, "memory_mb": COUNT},
    check_task=_check_task,
    templates={"program": ("completion", "target")},
    needs_target=False,
    is_slow=True,
    runs_model_code=True,
)
