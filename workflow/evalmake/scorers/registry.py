"""The list of scorers, and what each one declares about itself.

Code outside a scorer's folder asks here, and never tests for a scorer's name. Declarations are
read while the config is, so they import no heavy library.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from evalmake.scorers.metric import Metric
from evalmake.system.plugins import Registry
from evalmake.system.user_code import FUNCTION

if TYPE_CHECKING:
    from evalmake.config.judging import Judging
    from evalmake.config.tasks import Task

BUILT_IN = {
    "number": "evalmake.scorers.answers.declaration:NUMBER",
    "math": "evalmake.scorers.answers.declaration:MATH",
    "choice": "evalmake.scorers.answers.declaration:CHOICE",
    "boolean": "evalmake.scorers.answers.declaration:BOOLEAN",
    "text": "evalmake.scorers.answers.declaration:TEXT",
    "exact": "evalmake.scorers.answers.declaration:EXACT",
    "regex": "evalmake.scorers.answers.declaration:REGEX",
    "likelihood": "evalmake.scorers.likelihood.declaration:LIKELIHOOD",
    "probability_mass": "evalmake.scorers.likelihood.declaration:PROBABILITY_MASS",
    "perplexity": "evalmake.scorers.likelihood.declaration:PERPLEXITY",
    "none": "evalmake.scorers.registry:NO_SCORER",
    "rouge": "evalmake.scorers.overlap.declaration:ROUGE",
    "bleu": "evalmake.scorers.overlap.declaration:BLEU",
    "chrf": "evalmake.scorers.overlap.declaration:CHRF",
    "pfgen": "evalmake.scorers.pfgen.declaration:SCORER",
    "bbh": "evalmake.scorers.answers.declaration:BBH",
    "ifeval": "evalmake.scorers.ifeval.declaration:SCORER",
    "code": "evalmake.scorers.code.declaration:SCORER",
    "judge": "evalmake.scorers.judge.declaration:SCORER",
    "tool_calls": "evalmake.scorers.conversation.declaration:TOOL_CALLS",
    "environment": "evalmake.scorers.conversation.declaration:ENVIRONMENT",
    "lm_eval": "evalmake.scorers.lm_eval.declaration:SCORER",
}

_SHORT_ANSWERS = "evalmake.scorers.answers.accuracy:AccuracyScorer"

Kind = Literal["generate", "likelihood", "perplexity"]


@dataclass(frozen=True, slots=True)
class Option:
    """The values that an option of a scorer takes."""

    types: type | tuple[type, ...]
    in_words: str
    least: float | None = None


FLAG = Option(bool, "true or false")
STRING = Option(str, "text")
COUNT = Option(int, "a whole number", least=1)
POSITIVE = Option((int, float), "a number", least=1e-9)


@dataclass(frozen=True, slots=True, kw_only=True)
class ScorerInfo:
    """All that evalmake needs to know about a scorer without running it."""

    # "module:name" of what takes a `Setup` and returns a `Scorer`. None if nothing is scored.
    # A scorer of short answers keeps this default, and names its `Grader` class instead.
    make: str | None = _SHORT_ANSWERS
    grader: str | None = None
    kind: Kind = "generate"  # what the model is asked for
    # A scorer may add those that depend on the run, such as pass@K.
    metrics: tuple[Metric, ...] = (Metric("accuracy", "rate", "accuracy"),)
    libraries: tuple[str, ...] = ()  # whose versions the lock records, by their names for pip

    options: Mapping[str, Option] | None = field(default_factory=dict)  # None allows any
    # Raises ValueError if the options, each valid alone, do not suit each other or the task.
    check_options: Callable[[dict[str, Any]], object] = lambda _: None
    check_task: Callable[["Task", dict[str, Any]], None] = lambda _task, _options: None
    # The options with which it asks what it did in the first release, for that release's locks.
    first_release_options: Mapping[str, Any] = field(default_factory=dict)
    # Each option that is a template, with the names that it has besides the row's fields.
    templates: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    from_task: tuple[Literal["language", "mode"], ...] = ()  # which join its options, if set

    needs_target: bool = True
    can_be_combined: bool = True  # with other scorers of the same task
    is_slow: bool = False  # so `status` and `show` run it on answers so far only with --score
    runs_model_code: bool = False  # so it needs `allow_code_execution` and the sandbox
    judging: Callable[[dict[str, Any]], "Judging"] | None = None  # if it asks a judge
    # The source of tasks whose references it reads, and whose leaderboard takes its answers.
    benchmark: str | None = None
    # With this it is a `SummarisingScorer`, which writes results/SCORER/MODEL/TASK/FILE.
    summary_file: str | None = None

    def __post_init__(self) -> None:
        if self.make == _SHORT_ANSWERS and not self.grader:
            raise ValueError("a scorer needs `make`, or a `grader` of short answers")


NO_SCORER = ScorerInfo(make=None, metrics=(), needs_target=False, can_be_combined=False)
_USER_FUNCTION = ScorerInfo(
    make="evalmake.scorers.answers.accuracy:FunctionScorer", options=None, needs_target=False
)
SCORERS = Registry(ScorerInfo, "evalmake.scorers", BUILT_IN)


def scorer_info(name: str) -> ScorerInfo:
    """Return the declaration of a scorer, or that of a user's `file.py:function`."""
    return _USER_FUNCTION if FUNCTION.fullmatch(name) else SCORERS[name]
