"""A task: its rows, how they become prompts, and how answers are scored."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evalmake.config.sampling import Reasoning, Sampling
from evalmake.config.scorers import FUNCTION, NO_TARGET, Kind, Scorer
from evalmake.config.section import Count, Flag, Location, Options, Section, Text, listed, mistake
from evalmake.config.sources import Source

Mode = Literal["completion", "qa", "chat"]
Export = Literal["messages", "correct", "pairs"]


def _norwegian(tag: Any) -> Any:
    """YAML 1.1 reads the tag `no` as false."""
    return "no" if tag is False else tag


def _known_language(tag: str) -> str:
    """Return Babel's name for a tag such as de, de-CH or pt_BR."""
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(tag.replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise ValueError(
            f"unknown language '{tag}'. Give its code, with a region if that matters, "
            "such as de, ja, de-CH or pt-BR"
        ) from None


Language = Annotated[str, BeforeValidator(_norwegian), AfterValidator(_known_language)]


class Message(Section):
    role: str
    content: Text


class Fewshot(Section):
    """Worked examples before each item. A plain number is `n`."""

    n: Annotated[int, Field(ge=0)]
    data: Source | None = None
    by: Text | None = None
    order: Literal["hash", "first", "pfgen"] = "hash"
    seed: int = 0
    prompt: Text | None = None
    answer: Text | None = None
    format: Literal["text", "turns"] = "text"
    separator: str = "\n\n"

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"n": value} if isinstance(value, int) else value


class ItemSettings(Section):
    """The part of a task that makes items out of rows. It is the same for every model."""

    data: Source
    transform: Annotated[str, Field(pattern=r"^.+\.py:\w+$")] | None = None
    limit: Count | None = None
    id: Text | None = None
    prompt: Text | None = None
    messages: str | list[Message] | None = None
    system: Text | None = None
    prefix: Text | None = None
    instruction: Text | None = None
    choices: str | list[Text] | None = None
    shuffle_choices: Flag = False
    continuation: Text | None = None
    target: Text | list[Text] | None = None
    fewshot: Fewshot | None = None
    group_by: Text | None = None
    cluster: Text | None = None

    def sources(self) -> dict[str, Source]:
        """Each source of rows that is read, by its key in the config."""
        shots = self.fewshot.data if self.fewshot and self.fewshot.n else None
        return {"data": self.data} | ({"fewshot.data": shots} if shots else {})


class PromptSettings(Section):
    """The part of a task that a model can override."""

    mode: Mode | None = None
    chat_template: str | None = None
    chat_template_args: Options = Field(default_factory=dict)
    sampling: Sampling = Sampling()
    truncate: Literal["error", "left", "right", "shots"] | None = None
    max_prompt_tokens: Count | None = None
    reasoning: Reasoning | None = None


class About(Section):
    """What a task is, for `evalmake tasks` and the report."""

    description: str | None = None
    version: Text | None = None
    citation: str | None = None
    license: str | None = None
    notes: str | None = None


class Task(ItemSettings, PromptSettings, About):
    extends: str | None = None
    delimiter: str = " "
    language: Language | None = None
    references: Location | None = None  # pfgen's
    export: Annotated[list[Export], BeforeValidator(listed)] = Field(default_factory=list)
    scorer: Annotated[list[Scorer], BeforeValidator(listed), Field(min_length=1)]

    @property
    def kind(self) -> Kind:
        return self.scorer[0].kind

    def functions(self) -> dict[str, str]:
        """Return each function of the user's, as `file.py:function`, by its key in the config."""
        named = {f"scorer.{index}": scorer.name for index, scorer in enumerate(self.scorer)}
        named["transform"] = self.transform or ""
        return {key: text for key, text in named.items() if FUNCTION.fullmatch(text)}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        names = [scorer.name for scorer in self.scorer]
        if (self.prompt is None) == (self.messages is None):
            raise ValueError('give either a `prompt`, such as "{{ question }}", or `messages`')
        if self.messages is not None and self.mode not in (None, "chat"):
            raise mistake("mode", "`messages` needs `mode: chat`")
        if len(names) > 1 and (alone := {"likelihood", "perplexity", "none"} & set(names)):
            raise mistake("scorer", f"`{alone.pop()}` cannot be combined with other scorers")
        if len({scorer.title for scorer in self.scorer}) < len(names):
            raise mistake("scorer", "two scorers have one name. Give one of them a `label`")
        needs = [n for n in names if n not in NO_TARGET and not FUNCTION.fullmatch(n)]
        if needs and self.target is None:
            raise ValueError(f'the {needs[0]} scorer needs a `target`, such as "{{{{ answer }}}}"')
        if self.references and "pfgen" not in names:
            raise mistake("references", "only the pfgen scorer reads these")
        if self.export and self.kind != "generate":
            raise mistake("export", f"the {self.kind} scorer generates nothing to export")
        if names == ["none"] and set(self.export) - {"messages"}:
            raise mistake("export", "`correct` and `pairs` need a scorer")
        for scorer in self.scorer:
            if scorer.name == "code" and "program" not in scorer.options and not self.target:
                raise ValueError("the code scorer needs the tests as `target`, or a `program`")
        if self.shuffle_choices and self.choices is None:
            raise mistake("shuffle_choices", "there are no `choices` to shuffle")
        if self.continuation is not None and not (self.kind == "likelihood" and self.choices):
            raise mistake("continuation", "needs `choices` and `scorer: likelihood`")
        if self.kind == "perplexity" and (self.messages or (self.fewshot and self.fewshot.n)):
            raise mistake("scorer", "perplexity reads `prompt` alone: no messages or examples")
        if self.kind != "generate" and self.sampling.model_fields_set:
            raise mistake("sampling", f"the {self.kind} scorer samples nothing. Remove this")
        return self
