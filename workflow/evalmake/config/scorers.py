"""Which scorers a task names, and with what options."""

import re
from typing import Any, Literal, Self

from pydantic import ConfigDict, model_validator

from evalmake.config.judging import Judging
from evalmake.config.section import Name, Section, mistake
from evalmake.errors import suggest

Kind = Literal["generate", "likelihood", "perplexity"]

_NUMBER = (int, float)
_IN_WORDS = {bool: "true or false", str: "text", int: "a whole number", _NUMBER: "a number"}
OPTIONS: dict[str, dict[str, type | tuple[type[int], type[float]]]] = {
    "number": {"tolerance": _NUMBER, "decimal_comma": bool},
    "math": {"timeout_s": _NUMBER},
    "choice": {},
    "boolean": {},
    "text": {},
    "exact": {"ignore_case": bool, "strip": bool},
    "regex": {"pattern": str, "ignore_case": bool, "first": bool},
    "likelihood": {"letters": bool, "keep_spaces": bool},
    "perplexity": {"window": int},
    "none": {},
    "rouge": {},
    "bleu": {"tokenize": str, "lowercase": bool},
    "chrf": {"word_order": int},
    "pfgen": {},
    "bbh": {},
    "ifeval": {},
    "code": {"program": str, "timeout_s": _NUMBER, "memory_mb": int},
    "judge": {},  # `Judging` checks these
}
NO_TARGET = ("none", "perplexity", "pfgen", "ifeval", "code", "judge")
FUNCTION = re.compile(r"(?P<file>.+\.py):(?P<name>\w+)")


class Scorer(Section):
    """A built-in scorer's name, or `file.py:function`. Further keys are its options."""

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

    def templates(self) -> dict[str, tuple[str, list[str]]]:
        """Each option that is a template, with the names that it has besides the row's fields."""
        given = {"judge": ("rubric", "response", "asked"), "code": ("program", "completion")}
        key, *names = given.get(self.name, ("",))
        return {key: (self.options[key], [*names, "target"])} if key in self.options else {}

    @property
    def kind(self) -> Kind:
        if self.name == "likelihood":
            return "likelihood"
        return "perplexity" if self.name == "perplexity" else "generate"

    @model_validator(mode="after")
    def _known(self) -> Self:
        if FUNCTION.fullmatch(self.name):
            return self
        if self.name not in OPTIONS:
            hint = suggest(self.name, OPTIONS)
            raise ValueError(f"unknown scorer '{self.name}'. {hint}, or write file.py:function")
        if self.name == "judge":
            Judging.model_validate(self.options)
            return self
        for key, value in self.options.items():
            _check_option(self.name, key, value)
        if self.name == "regex":
            try:
                re.compile(self.options["pattern"])
            except KeyError:
                raise ValueError("write it as {name: regex, pattern: ...}") from None
            except re.error as error:
                raise mistake("pattern", f"not a regular expression: {error}") from None
        return self


def _check_option(scorer: str, key: str, value: Any) -> None:
    known = OPTIONS[scorer]
    if key not in known:
        raise mistake(key, f"not an option of {scorer}. {suggest(key, [*known, 'label'])}")
    if not isinstance(value, known[key]):
        raise mistake(key, f"must be {_IN_WORDS[known[key]]}, but is {value!r}")
    least = 0 if key in ("tolerance", "word_order") else 1e-9
    if isinstance(value, _NUMBER) and known[key] is not bool and value < least:
        raise mistake(key, f"must be positive, but is {value!r}")
