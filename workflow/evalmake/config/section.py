"""The base of every part of the config, and the field types that they share."""

import os
import re
import unicodedata
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from evalmake.errors import suggest

_WORDS = {"yes": True, "on": True, "no": False, "off": False}
_NAME = re.compile(r"\w[\w .+@=,()%&-]{0,99}")


def mistake(key: str, message: str) -> PydanticCustomError:
    """Return an error about one key of the section that is being checked."""
    return PydanticCustomError("mistake", "{message}", {"key": key, "message": message})


class Section(BaseModel):
    """A mapping in the config. An unknown key is an error that lists the known ones."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turn this section's short form, if it has one, into a mapping."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        value = cls.expand(value)
        if isinstance(value, dict) and cls.model_config["extra"] == "forbid":
            for key in value:
                if key not in cls.model_fields:
                    raise mistake(str(key), f"unknown key. {suggest(str(key), cls.model_fields)}")
        return value


def _flag(value: Any) -> Any:
    return _WORDS.get(value.lower(), value) if isinstance(value, str) else value


def _text(value: Any) -> Any:
    if isinstance(value, dict) and not any(value.values()):
        raise ValueError('YAML read this as a mapping. Put a template in quotes: "{{ field }}"')
    return str(value) if isinstance(value, int | float) else value


def _name(value: str) -> str:
    # Vowel signs and accents are parts of letters, which `\w` does not know.
    letters = "".join("_" if unicodedata.category(c).startswith("M") else c for c in value)
    if not _NAME.fullmatch(letters) or value.endswith((".", " ")):
        raise ValueError(
            f"'{value}' cannot be a name, because names become file names. Use up to 100 letters, "
            "digits, spaces and _ . + - @ = , ( ) % &, and begin with a letter or a digit"
        )
    return value


def is_among(name: str, names: Collection[str]) -> bool:
    """Return whether a name is listed. `sft` stands for `sft@checkpoint-10` too."""
    return any(name == each or name.startswith(f"{each}@") for each in names)


def listed(value: Any) -> Any:
    """Let one value stand for a list of one."""
    return value if isinstance(value, list) or value is None else [value]


Flag = Annotated[bool, BeforeValidator(_flag)]
Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[Text, AfterValidator(_name)]
Location = Annotated[str, Field(min_length=1), AfterValidator(os.path.expanduser)]
Count = Annotated[int, Field(ge=1)]
Options = dict[str, Annotated[Any, BeforeValidator(_flag)]]
