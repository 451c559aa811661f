"""What the scorers of log-likelihoods declare."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evalmake.config.section import mistake
from evalmake.scorers.metric import Metric, rates
from evalmake.scorers.registry import COUNT, FLAG, ScorerInfo

if TYPE_CHECKING:
    from evalmake.config.tasks import Task


def _check_has_choices(task: "Task", _options: dict[str, Any]) -> None:
    if task.choices is None:
        raise mistake("scorer", "`probability_mass` needs `choices`")


LIKELIHOOD = ScorerInfo(
    make="evalmake.scorers.likelihood.scorer:LikelihoodScorer",
    kind="likelihood",
    metrics=rates("accuracy", "accuracy_norm"),
    options={"letters": FLAG, "keep_spaces": FLAG},
    first_release_options={"keep_spaces": True},
    can_be_combined=False,
)
PROBABILITY_MASS = replace(
    LIKELIHOOD,
    make="evalmake.scorers.likelihood.scorer:ProbabilityMassScorer",
    metrics=(*rates("probability_mass"), *LIKELIHOOD.metrics),
    check_task=_check_has_choices,
)
PERPLEXITY = ScorerInfo(
    make="evalmake.scorers.likelihood.scorer:PerplexityScorer",
    kind="perplexity",
    metrics=(
        Metric("word_perplexity", "exp_ratio", "nats", per="words", higher_is_better=False),
        Metric("byte_perplexity", "exp_ratio", "nats", per="bytes", higher_is_better=False),
        Metric("bits_per_byte", "ratio", "bits", per="bytes", higher_is_better=False),
    ),
    options={"window": COUNT},
    needs_target=False,
    can_be_combined=False,
)
