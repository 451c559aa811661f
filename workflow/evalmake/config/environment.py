"""What answers a model in a conversation."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evalmake.config.section import Count, Section, Text, mistake
from evalmake.system.user_code import FUNCTION

PYTHON = "python"


class Environment(Section):
    """`python`, or a class of the user's as `file.py:Class`. A plain string is the `name`."""

    name: str
    timeout_s: Annotated[float, Field(gt=0)] = 30.0  # for one step, or one program
    revision: Text = ""  # stands for what it depends on besides its code
    concurrency: Count = 256  # conversations at once, each with a process
    by: Literal["tool", "fence"] = "tool"  # how the model hands in a program
    memory_mb: Count = 2048

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def is_python(self) -> bool:
        return self.name == PYTHON

    @property
    def is_fenced(self) -> bool:
        return self.by == "fence"

    @model_validator(mode="after")
    def _check_keys_together(self) -> Self:
        if not (self.is_python or FUNCTION.fullmatch(self.name)):
            raise ValueError(f"'{self.name}' is neither `python` nor a class, as file.py:Class")
        for key in ("concurrency",) if self.is_python else ("by", "memory_mb"):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise mistake(key, f"has no effect on the environment {self.name}. Remove it")
        return self
