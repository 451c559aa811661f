"""What pfgen's scorer declares."""

from evalmake.scorers.metric import Metric, means
from evalmake.scorers.registry import ScorerInfo

PARTS = ("fluency", "truthfulness", "helpfulness")
SCORER = ScorerInfo(
    make="evalmake.scorers.pfgen.scorer:PfgenScorer",
    metrics=(*means("pfgen", *PARTS), Metric("length", "mean", "length", higher_is_better=None)),
    from_task=("mode",),
    needs_target=False,
    benchmark="pfgen",
)
