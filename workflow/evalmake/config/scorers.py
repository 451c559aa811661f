"""Which scorers a task names, and with what options."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ConfigDict, model_validator

from evalmake.config.judging import Judging
from evalmake.config.section import Name, Section, mistake
from evalmake.errors import suggest
from evalmake.scorers.registry import SCORERS, Option, ScorerInfo, scorer_info
from evalmake.system.user_code import FUNCTION


class Scorer(Section):
    """A scorer's name, or `file.py:function`. Further keys are its options."""

    model_config = ConfigDict(extra="allow")

    name: str
    label: Name | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def title(self) -> str:
        """What this scorer is called in metrics and columns."""
        return self.label or self.name.rpartition(":")[2]

    @property
    def info(self) -> ScorerInfo:
        return scorer_info(self.name)

    @property
    def judging(self) -> Judging | None:
        """Return what a judge is asked, if this scorer asks one."""
        return self.info.judging(self.options) if self.info.judging else None

    def templates(self) -> dict[str, tuple[str, list[str]]]:
        """Return each option that is a template, with the names that it has besides the row's."""
        declared = self.info.templates.items()
        return {
            key: (self.options[key], [*names]) for key, names in declared if key in self.options
        }

    @model_validator(mode="after")
    def _known(self) -> Self:
        if not (FUNCTION.fullmatch(self.name) or self.name in SCORERS):
            hint = suggest(self.name, SCORERS)
            raise ValueError(f"unknown scorer '{self.name}'. {hint}, or write file.py:function")
        if self.info.options is not None:
            self._check_each_option(self.info.options)
        self.info.check_options(self.options)
        return self

    def _check_each_option(self, known: Mapping[str, Option]) -> None:
        for key, value in self.options.items():
            if not (option := known.get(key)):
                hint = suggest(key, [*known, "label"])
                raise mistake(key, f"not an option of {self.name}. {hint}")
            if not isinstance(value, option.types):
                raise mistake(key, f"must be {option.in_words}, but is {value!r}")
            if option.least is not None and self.options[key] < option.least:
                raise mistake(key, f"must be positive, but is {value!r}")
