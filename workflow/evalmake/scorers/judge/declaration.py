"""What the judge scorer declares."""

from evalmake.config.judging import Judging
from evalmake.scorers.metric import rates
from evalmake.scorers.registry import Option, ScorerInfo

SCORER = ScorerInfo(
    make="evalmake.scorers.judge.scorer:JudgeScorer",
    metrics=rates("judge"),
    options=dict.fromkeys(Judging.model_fields, Option(object, "whatever `Judging` accepts")),
    check_options=Judging.model_validate,
    templates={
        "rubric": ("response", "asked", "target", "all_responses", "all_messages"),
        "system": (),
    },
    needs_target=False,
    judging=Judging.model_validate,
)
