"""A model as the config names it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evalmake.config.section import (
    Count,
    Flag,
    Location,
    Name,
    Options,
    Section,
    Text,
    is_among,
    listed,
    mistake,
)
from evalmake.config.selection import Select
from evalmake.config.tasks import PromptSettings
from evalmake.engines.registry import (
    automatic_engine,
    engine_info,
    engine_names,
    find_engine,
    is_served,
)
from evalmake.errors import suggest

_SHORT_DTYPES = {"fp32": "float32", "float": "float32", "fp16": "float16", "half": "float16"}
Dtype = Annotated[
    Literal["auto", "float32", "float16", "bfloat16"],
    BeforeValidator(lambda name: (_SHORT_DTYPES | {"bf16": "bfloat16"}).get(str(name), name)),
]
ToolFormat = Literal[
    "auto", "hermes", "qwen3_coder", "llama3", "mistral", "harmony", "gemma4", "pythonic"
]


def _known_engine(name: str) -> str:
    if name != "auto" and not find_engine(name):
        raise ValueError(
            f"no engine is called '{name}'. {suggest(name, ['auto', *engine_names()])}"
        )
    return name


EngineName = Annotated[
    str,
    AfterValidator(_known_engine),
    Field(json_schema_extra=lambda schema: schema.update(enum=["auto", *engine_names()])),
]

# Engine options that evalmake has to understand, and the key that each one stands for.
_OWN_OPTIONS = {
    "dtype": "dtype",
    "torch_dtype": "dtype",
    "quantization": "quantization",
    "revision": "revision",
    "tokenizer": "tokenizer",
    "tokenizer_revision": "tokenizer_revision",
    "tensor_parallel_size": "gpus",
    "trust_remote_code": "trust_remote_code",
}
_REFUSED_OPTIONS = {
    "model": "name the model with `path`",
    "generation_config": "use `sampling: {model_defaults: true}`",
    "override_generation_config": "put decoding settings under `sampling`",
    "data_parallel_size": "data parallelism comes from `shards`",
    "skip_tokenizer_init": "the engine needs its tokenizer for stop strings",
    "worker_extension_cls": "evalmake uses this itself, to check what was loaded",
}
# The keys that any model may have, and those that a served one may have besides.
_ANY_MODEL = ("tasks", "reasoning", "group", "select", "citation", "license")
_SERVED = ("path", "revision", "engine", "options", "mode", "system", "sampling")


class Weights(Section):
    """The part of a model that says which files it is made of, and how they are run."""

    path: Location | None = None
    revision: Text | Annotated[list[Text], Field(min_length=1)] | None = None
    base: Location | None = None
    base_revision: Text | None = None
    tokenizer: Location | None = None
    tokenizer_revision: Text | None = None
    engine: EngineName = "auto"
    dtype: Dtype = "auto"
    quantization: str | None = None
    trust_remote_code: Flag = False
    dummy_weights: Flag = False
    gpus: Count | Literal["auto"] = 1
    options: Options = Field(default_factory=dict)

    @property
    def engine_name(self) -> str:
        return automatic_engine() if self.engine == "auto" else self.engine

    @property
    def served(self) -> bool:
        return self.engine != "auto" and is_served(self.engine)


class Model(Weights, PromptSettings):
    """Weights to run, or a file of answers made elsewhere. A plain string is the `path`."""

    responses: Location | None = None
    tasks: Annotated[list[Text] | None, BeforeValidator(listed), Field(min_length=1)] = None
    system: Text | None = None
    tool_format: ToolFormat = "auto"
    group: Name | None = None  # seeds of one recipe, which the report shows as one row
    select: Select | None = None  # one checkpoint of each run, for the tables
    citation: str | None = None
    license: str | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"path": value}
        if not isinstance(value, dict) or not isinstance(value.get("options"), dict):
            return value
        value, options = dict(value), dict(value["options"])
        for option in [option for option in options if option in _OWN_OPTIONS]:
            key, setting = _OWN_OPTIONS[option], options.pop(option)
            if value.setdefault(key, setting) != setting:
                raise mistake(f"options.{option}", f"contradicts `{key}`. Keep only `{key}`")
        if options.get("load_format") == "dummy":
            value["dummy_weights"] = bool(options.pop("load_format"))
        return value | {"options": options}

    def runs(self, task: str) -> bool:
        return self.tasks is None or is_among(task, self.tasks)

    @model_validator(mode="after")
    def _check_keys_together(self) -> Self:
        if (self.path is None) == (self.responses is None):
            raise ValueError("give either a `path` (a Hub id or a folder) or `responses`")
        if self.responses:
            for key in sorted(self.model_fields_set - {"responses", *_ANY_MODEL}):
                raise mistake(key, "has no effect on answers that were made elsewhere")
        if self.served:
            for key in sorted(self.model_fields_set - {*_SERVED, *_ANY_MODEL}):
                raise mistake(key, f"is up to the server, with `engine: {self.engine}`. Remove it")
            if isinstance(self.revision, list):
                raise mistake("revision", "is one label for a served model, and not a list")
        else:
            self._check_local_options()
        if problem := engine_info(self.engine_name).check_model(self):
            raise mistake(*problem)
        return self

    def _check_local_options(self) -> None:
        for option in sorted(self.options.keys() & _REFUSED_OPTIONS):
            raise mistake(f"options.{option}", _REFUSED_OPTIONS[option])
        length = self.options.get("max_model_len", 2)
        if not isinstance(length, int) or length < 2:
            raise mistake("options.max_model_len", f"must be a number of tokens, not {length!r}")
