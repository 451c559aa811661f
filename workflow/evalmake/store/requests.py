"""What an engine is asked, and what it answers."""

import json
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any


@dataclass(frozen=True, slots=True)
class Decoding:
    """Fully resolved settings. Nothing is left for an engine to choose.

    A likelihood request has only `start`: the index of the first token that is scored.
    """

    start: int | None = None
    max_tokens: int = 0
    min_tokens: int = 0
    eos_ids: tuple[int, ...] = ()
    stop: tuple[str, ...] = ()
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    logit_bias: tuple[tuple[int, float], ...] = ()
    keep_special_tokens: bool = False
    structured_outputs: str | None = None  # JSON, in which the order of a schema's keys matters
    reasoning_tags: tuple[str, str] | None = None  # between which stop strings do not fire
    reasoning_opened: bool = False  # by the prompt
    beams: int = 1
    early_stopping: bool = False
    length_penalty: float = 1.0
    logprobs: int | None = None  # how many of the likeliest tokens to keep at each position
    retry_empty: int = 0  # how often an empty answer is drawn again
    chat: bool = False  # for a server: whether the prompt is messages as JSON, or raw text
    decoded_alone: bool = False  # without the prompt, so that SentencePiece drops a first space

    @property
    def top_needed(self) -> int:
        """How many of the likeliest tokens an engine must give at each step."""
        if self.beams > 1:  # Enough to fill the beams, even if every EOS is among them.
            return self.beams + len(self.eos_ids)
        return self.logprobs or 0

    def to_json(self) -> str:
        """The form that is hashed. Defaults are left out, so a new field changes no old key."""
        changed = {k: v for k, default in DEFAULTS.items() if (v := getattr(self, k)) != default}
        return json.dumps(changed, sort_keys=True, separators=(",", ":"))


DEFAULTS = {field.name: field.default for field in fields(Decoding)}


@lru_cache(maxsize=4096)
def parse_decoding(text: str) -> Decoding:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return Decoding(**{name: frozen(value) for name, value in json.loads(text).items()})


def shared_length(*prompts: list[int]) -> int:
    """How many leading tokens all of these have in common."""
    first, last = min(prompts), max(prompts)
    pairs = enumerate(zip(first, last, strict=False))
    return next((at for at, (one, other) in pairs if one != other), len(first))


@dataclass(frozen=True, slots=True)
class Unfinished:
    """The beginning of an answer, from which an engine can go on. It is never scored."""

    key: str
    tokens: list[int]
    logprobs: dict[str, str] | None = None  # as `token_logprobs.pack` makes them
    retries: int = 0  # the empty answers that were drawn before this one


@dataclass(frozen=True, slots=True)
class Request:
    key: str
    tokens: list[int]  # for a server, the bytes of the prompt
    decoding: Decoding
    seed: int | None = None
    adapter: str | None = None  # the folder of a LoRA adapter that the engine has loaded
    streamed: bool = False  # whether the engine is to tell of its first token
    begun: Unfinished | None = None  # what was generated of its answer earlier

    @property
    def begun_tokens(self) -> list[int]:
        return self.begun.tokens if self.begun else []


REFUSED = ("content_filter", "refusal")  # the finish reasons of an answer that a server withheld


@dataclass(frozen=True, slots=True)
class Generation:
    key: str
    text: str
    tokens: list[int]
    finish_reason: str  # "stop", "length", or one of `REFUSED`
    stop: str | None = None  # the stop string that fired
    logprobs: dict[str, str] | None = None  # as `token_logprobs.pack` makes them
    retries: int | None = None  # after empty answers
    usage: dict[str, int] | None = None  # a server's counts of tokens, as it gives no ids
    answered_by: str | None = None  # the model that a server's reply names
    tool_calls: list[dict[str, str]] | None = None  # that a server found: `name` and `arguments`
    conversation: dict[str, Any] | None = None  # see `store/conversations.py`

    @property
    def output_tokens(self) -> int:
        return self.usage["output_tokens"] if self.usage else len(self.tokens)


@dataclass(frozen=True, slots=True)
class FirstToken:
    """A streamed request has begun to be answered."""

    key: str


@dataclass(frozen=True, slots=True)
class Likelihood:
    key: str
    logprob: float
    greedy: bool  # whether every scored token was the likeliest one


@dataclass(frozen=True, slots=True)
class Failure:
    """A request that got no answer. It is never stored."""

    key: str
    error: str


Result = Generation | Likelihood
Event = Result | Failure | FirstToken | None


def values_of(result: Result) -> dict[str, Any]:
    """Return the fields that a result's record holds."""
    return {f.name: v for f in fields(result) if (v := getattr(result, f.name)) is not None}


def result_of(record: dict[str, Any]) -> Result:
    """Return the result that a record holds."""
    kind = Generation if "text" in record else Likelihood
    return kind(**{f.name: record[f.name] for f in fields(kind) if f.name in record})
