"""What IFEval's scorer declares."""

from evalmake.scorers.metric import Metric, rates
from evalmake.scorers.registry import ScorerInfo

SCORER = ScorerInfo(
    make="evalmake.scorers.ifeval.scorer:InstructionScorer",
    metrics=(
        *rates("prompt_strict", "prompt_loose"),
        Metric("instruction_strict", "ratio", "strict", per="instructions"),
        Metric("instruction_loose", "ratio", "loose", per="instructions"),
    ),
    libraries=("nltk", "langdetect"),
    needs_target=False,
)
