"""How answers are drawn from a model."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evalmake.config.section import Count, Flag, Section, Text, listed
from evalmake.engines.registry import Problem, advise_engine, engine_info

NonEmpty = Annotated[Text, Field(min_length=1)]
TokenId = Annotated[int, Field(ge=0, strict=False)]
MAX_LOGPROBS = 1024
_ON_ANY_ENGINE = {"n", "retry_empty"}  # evalmake does these itself
_OFF_AT_ONE = ("top_p", "repetition_penalty", "beams")
_NOT_WITH_BEAMS = (
    *("temperature", "repetition_penalty", "presence_penalty", "frequency_penalty"),
    *("logit_bias", "structured_outputs", "model_defaults", "logprobs"),
)


class StructuredOutputs(Section):
    """A form that every answer must have. The keys are vLLM's."""

    json_schema: dict[str, Any] | str | None = None
    regex: str | None = None
    choice: Annotated[list[Text], Field(min_length=1)] | None = None
    grammar: str | None = None
    json_object: Flag | None = None
    structural_tag: str | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, dict):  # vLLM's `json` is a name that Pydantic keeps for itself.
            return {"json_schema" if key == "json" else key: item for key, item in value.items()}
        return value

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(bool(getattr(self, name)) for name in type(self).model_fields) != 1:
            raise ValueError(
                "give exactly one of json, regex, choice, grammar, json_object and structural_tag"
            )
        return self

    def for_vllm(self) -> dict[str, Any]:
        """Return the one key that is set, spelled as in the config."""
        return {
            key.removesuffix("_schema"): item for key, item in self.model_dump().items() if item
        }


class Sampling(Section):
    """Decoding settings as written. A key that is left out is not set, so others may set it."""

    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    top_k: Annotated[int, Field(ge=-1)] | None = None
    min_p: Annotated[float, Field(ge=0, le=1)] | None = None
    repetition_penalty: Annotated[float, Field(gt=0)] | None = None
    presence_penalty: Annotated[float, Field(ge=-2, le=2)] | None = None
    frequency_penalty: Annotated[float, Field(ge=-2, le=2)] | None = None
    min_tokens: Annotated[int, Field(ge=0)] | None = None
    max_tokens: Count | None = None
    n: Count = 1
    stop: Annotated[list[NonEmpty] | None, BeforeValidator(listed)] = None
    logit_bias: dict[TokenId, Annotated[float, Field(ge=-100, le=100)]] | None = None
    keep_special_tokens: Flag = False
    structured_outputs: StructuredOutputs | None = None
    model_defaults: Flag = False
    beams: Count = 1
    early_stopping: Flag | None = None
    length_penalty: float | None = None
    logprobs: Annotated[int, Field(ge=0, le=MAX_LOGPROBS)] | None = None
    retry_empty: Annotated[int, Field(ge=0)] = 0

    def overridden_by(self, other: "Sampling") -> "Sampling":
        return self.model_copy(update={key: getattr(other, key) for key in other.model_fields_set})

    def is_on(self, key: str) -> bool:
        """Return whether a key asks for anything. `top_p: 1` and `temperature: 0` do not."""
        value = getattr(self, key)
        if value is None or key in ("logprobs", "length_penalty"):
            return value is not None
        return bool(value != 1 if key in _OFF_AT_ONE else value)

    def conflict(self, engine: str) -> Problem | None:
        """Return a key that the engine or the other keys rule out, with the reason."""
        if self.temperature is None and not self.model_defaults:
            for key in ("top_p", "top_k", "min_p"):
                if getattr(self, key) is not None:
                    return key, "has no effect on greedy decoding. Set `temperature` too"
        for key in _NOT_WITH_BEAMS if self.beams > 1 else ("early_stopping", "length_penalty"):
            if self.is_on(key):
                needs = "cannot be combined with" if self.beams > 1 else "has no effect without"
                return key, f"{needs} `beams`"
        declared = engine_info(engine)
        if problem := declared.check_sampling(self):
            return problem
        undeclared = Sampling.model_fields.keys() - declared.sampling_keys - _ON_ANY_ENGINE
        if refused := min(filter(self.is_on, undeclared), default=None):
            advice = advise_engine(lambda other: refused in other.sampling_keys)
            return refused, f"the {engine} engine cannot do this. {advice}"
        undecided = self.temperature is None and self.model_defaults
        if self.n > 1 and not self.temperature and not undecided:
            return "n", f"greedy decoding would give one answer {self.n} times. Set `temperature`"
        if self.min_tokens and self.max_tokens and self.min_tokens > self.max_tokens:
            return "min_tokens", f"{self.min_tokens} is above max_tokens, {self.max_tokens}"
        return None


class Reasoning(Section):
    """The tags around a reasoning model's thoughts."""

    open: NonEmpty = "<think>"
    close: NonEmpty = "</think>"
