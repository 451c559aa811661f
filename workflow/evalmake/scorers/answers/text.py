"""The `text` scorer, for short free answers such as a name or a list of words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers.boolean import BooleanGrader
from evalmake.scorers.answers.choice import ChoiceGrader
from evalmake.scorers.answers.graded import Graded, Grader, verdict
from evalmake.scorers.answers.number import NumberGrader
from evalmake.scorers.answers.reading import read
from evalmake.scorers.answers.statements import PASSAGE_CHARS
from evalmake.scorers.answers.text_reader import TextReader, normalise


@dataclass(frozen=True)
class TextGrader(Grader):
    """The whole answer has to equal a target: to mention one is not enough."""

    language: str | None = None

    @cached_property
    def _kinds(self) -> dict[str, Grader]:
        """A benchmark such as BBH mixes these kinds of target with words, under one scorer."""
        return {
            r"\([A-Z]\)": ChoiceGrader(),
            r"(?i:yes|no|true|false)": BooleanGrader(),
            r"0|-?[1-9]\d{0,99}": NumberGrader(language=self.language),
        }

    def grade(
        self, text: str, targets: Sequence[str], choices: Sequence[str], truncated: bool = False
    ) -> Graded:
        for pattern, special in self._kinds.items():
            if targets and all(re.fullmatch(pattern, target.strip()) for target in targets):
                graded = special.grade(text, targets, choices, truncated)
                if graded.extracted and targets[0].strip().lower() in ("true", "false"):
                    return replace(graded, extracted=str(graded.extracted == "yes").lower())
                return graded
        wanted = frozenset(filter(None, map(normalise, targets)))
        # A whole response that equals a target needs no reading, whatever words it holds.
        if len(text) < PASSAGE_CHARS and "?" not in text and (whole := normalise(text)) in wanted:
            return Graded(whole, "opening", "correct", 1.0)
        return verdict(read(text, TextReader(wanted), truncated), wanted.__contains__)

    def check_target(self, target: str) -> None:
        super().check_target(target)
        if len(target) >= PASSAGE_CHARS:
            raise EvalmakeError(
                f"The target has {len(target):,} characters, and `text` reads answers of fewer"
                f" than {PASSAGE_CHARS}. Use `scorer: exact`."
            )
        if not normalise(target):
            raise EvalmakeError(
                f"The target {target!r} is only punctuation, which `text` ignores."
                " Use `scorer: exact`."
            )
