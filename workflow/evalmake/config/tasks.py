"""A task: its rows, how they become prompts, and how answers are scored."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from evalmake.config.environment import Environment
from evalmake.config.sampling import NonEmpty, Reasoning, Sampling
from evalmake.config.scorers import Scorer
from evalmake.config.section import Count, Flag, Location, Options, Section, Text, listed, mistake
from evalmake.config.sources import Source
from evalmake.config.variants import Ablation, Variant
from evalmake.errors import suggest
from evalmake.scorers.registry import SCORERS, Kind
from evalmake.system.user_code import FUNCTION
from evalmake.tasks.registry import CONVERSATION_SOURCE, DEFAULT_SOURCE, SOURCES, SourceInfo

Mode = Literal["completion", "qa", "chat"]
Export = Literal["messages", "correct", "pairs"]
_CONVERSATION_KEYS = ("turns", "tools", "environment", "max_turns")
ORDERS = ("hash", "first")  # of worked examples, unless a source of tasks chooses them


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


def _known_order(order: str) -> str:
    if order in ORDERS or (order in SOURCES and SOURCES[order].chooses_examples):
        return order
    sources = [name for name, source in SOURCES.usable() if source.chooses_examples]
    raise ValueError(f"unknown order '{order}'. {suggest(order, [*ORDERS, *sources])}")


class TaskSource(Section):
    """The name of what makes a task's items and requests. Further keys are its options."""

    model_config = ConfigDict(extra="allow")

    name: str

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def info(self) -> SourceInfo:
        return SOURCES[self.name]

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.name not in SOURCES:
            raise ValueError(f"unknown source '{self.name}'. {suggest(self.name, SOURCES)}")
        for key in self.options:
            if key not in self.info.options:
                hint = suggest(key, ["name", *self.info.options])
                raise mistake(key, f"not an option of {self.name}. {hint}")
        return self


def library_of(task: Mapping[str, Any]) -> str | None:
    """Return the library of tasks, such as lm_eval, whose key a task's settings have."""
    return next((name for name in SOURCES.built_in if task.get(name) is not None), None)


class Message(Section):
    role: str
    content: Text


class Fewshot(Section):
    """Worked examples before each item. A plain number is `n`."""

    n: Annotated[int, Field(ge=0)]
    data: Source | None = None
    by: Text | None = None
    order: Annotated[str, AfterValidator(_known_order)] = "hash"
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

    lm_eval: Annotated[str, Field(min_length=1)] | None = None
    splits: Annotated[dict[str, Source], Field(min_length=1)] | None = None
    revisions: dict[str, Text] | None = None
    metadata: dict[str, Any] | None = None
    source: TaskSource | None = None
    data: Source | None = Field(default=None, validate_default=True)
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
    turns: str | Annotated[list[Text], Field(min_length=1)] | None = None
    tools: str | list[dict[str, Any]] | None = None
    environment: Environment | None = None
    max_turns: Count | None = None

    @field_validator("data")
    @classmethod
    def _given_if_needed(cls, data: Source | None, others: ValidationInfo) -> Source | None:
        if data is None and "source" in others.data:
            source, is_named = others.data["source"], library_of(others.data)
            if not is_named and (source is None or source.info.needs_data):
                raise ValueError("is required")
        return data

    @property
    def made_by(self) -> TaskSource:
        """Return the task's library, its `source`, or else the one that its other keys imply."""
        if library := library_of(vars(self)):
            return TaskSource(name=library)
        if self.source:
            return self.source
        if any(getattr(self, key) is not None for key in _CONVERSATION_KEYS[:-1]):
            return TaskSource(name=CONVERSATION_SOURCE)
        if self.fewshot and self.fewshot.order not in ORDERS:
            return TaskSource(name=self.fewshot.order)
        return TaskSource(name=DEFAULT_SOURCE)

    def sources(self) -> dict[str, Source]:
        """Return each set of rows that is read, by its key in the config."""
        shots = self.fewshot.data if self.fewshot and self.fewshot.n else None
        found = {key: rows for key, rows in (("data", self.data), ("fewshot.data", shots)) if rows}
        return found | {f"splits.{name}": rows for name, rows in (self.splits or {}).items()}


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


class Task(ItemSettings, PromptSettings, About, Ablation):
    variant: Variant | None = None
    extends: str | None = None
    delimiter: str = " "
    completion_stop: Annotated[list[NonEmpty] | None, BeforeValidator(listed)] = None
    language: Language | None = None
    references: Location | None = None  # a folder, in place of those that a benchmark downloads
    budgets: list[PositiveInt] | None = None  # lower token limits at which to score it too
    export: Annotated[list[Export], BeforeValidator(listed)] = Field(default_factory=list)
    scorer: Annotated[list[Scorer], BeforeValidator(listed), Field(min_length=1)]
    rank_by: Annotated[list[str], BeforeValidator(listed)] = Field(default_factory=list)

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, dict) and (library := library_of(value)):
            return {"scorer": SOURCES[library].scorer} | value
        return value

    @property
    def kind(self) -> Kind:
        own = self.made_by.info.kind
        return own(self) if own else self.scorer[0].info.kind

    def sampling_in(self, mode: Mode) -> Sampling:
        """Return `sampling`, with `completion_stop` if the model goes on from the task's text."""
        last = (self.messages or [])[-1:]
        is_begun = any(isinstance(m, Message) and m.role == "assistant" for m in last)
        if self.completion_stop and (mode == "completion" or is_begun):
            return Sampling(stop=self.completion_stop).overridden_by(self.sampling)
        return self.sampling

    @property
    def runs_model_code(self) -> bool:
        by_scorer = any(scorer.info.runs_model_code for scorer in self.scorer)
        return by_scorer or self.made_by.info.runs_model_code(self)

    @property
    def benchmark_scorer(self) -> Scorer | None:
        """Return the scorer that belongs to a benchmark with references or a leaderboard."""
        return next((scorer for scorer in self.scorer if scorer.info.benchmark), None)

    def functions(self) -> dict[str, str]:
        """Return each function of the user's, as `file.py:function`, by its key in the config."""
        named = {f"scorer.{index}": scorer.name for index, scorer in enumerate(self.scorer)}
        named["transform"] = self.transform or ""
        named["environment"] = self.environment.name if self.environment else ""
        return {key: text for key, text in named.items() if FUNCTION.fullmatch(text)}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        self._check_library_keys()
        self.made_by.info.check_task(self)
        if self.fewshot and self.fewshot.order not in (*ORDERS, self.made_by.name):
            raise mistake("fewshot.order", "names another source than the task's `source`")
        self._check_scorers()
        self._check_rankers()
        if self.export and self.kind != "generate":
            raise mistake("export", f"the {self.kind} scorer generates nothing to export")
        if not self.scorer[0].info.make and set(self.export) - {"messages"}:
            raise mistake("export", "`correct` and `pairs` need a scorer")
        if self.shuffle_choices and self.choices is None:
            raise mistake("shuffle_choices", "there are no `choices` to shuffle")
        if self.continuation is not None and not (self.kind == "likelihood" and self.choices):
            raise mistake("continuation", "needs `choices` and `scorer: likelihood`")
        if self.kind == "perplexity" and (self.messages or (self.fewshot and self.fewshot.n)):
            raise mistake("scorer", "perplexity reads `prompt` alone: no messages or examples")
        if self.kind != "generate" and self.sampling.model_fields_set:
            raise mistake("sampling", f"the {self.kind} scorer samples nothing. Remove this")
        return self

    def _check_library_keys(self) -> None:
        for key in () if self.made_by.info.converses else _CONVERSATION_KEYS:
            if getattr(self, key) is not None:
                needs = "`turns`, `tools` or an `environment`, and no other source"
                raise mistake(key, f"is for a conversation, which has {needs}")
        for name in SOURCES.built_in.keys() - {self.made_by.name}:
            for key in SOURCES[name].keys:
                if getattr(self, key) is not None:
                    raise mistake(key, f"only a task with `{name}` takes this")

    def _check_rankers(self) -> None:
        later = [scorer.title for scorer in self.scorer[1:]]
        for title in (title for title in self.rank_by if title not in later):
            hint = suggest(title, later) if later else "List that scorer second under `scorer`"
            raise mistake("rank_by", f"'{title}' is not one of the scorers after the first. {hint}")

    def _check_scorers(self) -> None:
        for scorer in self.scorer:
            if len(self.scorer) > 1 and not scorer.info.can_be_combined:
                raise mistake("scorer", f"`{scorer.name}` cannot be combined with other scorers")
        if len({scorer.title for scorer in self.scorer}) < len(self.scorer):
            raise mistake("scorer", "two scorers have one name. Give one of them a `label`")
        for scorer in self.scorer:
            if scorer.info.needs_target and self.target is None and self.made_by.info.needs_data:
                example = '"{{ answer }}"'
                raise ValueError(f"the {scorer.name} scorer needs a `target`, such as {example}")
            scorer.info.check_task(self, scorer.options)
        if self.references and not (self.benchmark_scorer or self.made_by.info.download):
            readers = " or ".join(name for name, info in SCORERS.usable() if info.benchmark)
            raise mistake("references", f"only the {readers} scorer reads these")
