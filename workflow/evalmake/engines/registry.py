"""The list of engines, and what each one declares about itself.

Code outside an engine's folder asks here, and never tests for an engine's name. Declarations are
read while the config is, so they import no heavy library.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from evalmake.bundle import ROOT
from evalmake.errors import ConfigError, suggest

if TYPE_CHECKING:
    from evalmake.config.models import Weights
    from evalmake.config.sampling import Sampling
    from evalmake.store.requests import Decoding

BUILT_IN = {
    "vllm": "evalmake.engines.vllm.declaration:ENGINE",
    "transformers": "evalmake.engines.transformers.declaration:ENGINE",
    "openai": "evalmake.engines.openai.declaration:ENGINE",
}
ENTRY_POINT_GROUP = "evalmake.engines"
_AUTOMATIC = ("vllm", "transformers")  # `engine: auto` is the first whose library is installed

# Words in the errors of Python, torch and CUDA, in small letters.
OUT_OF_MEMORY = ("out of memory", "outofmemory", "allocate memory", "memoryerror")

Problem = tuple[str, str]  # a key of the config, and what is wrong with it


@dataclass(frozen=True, slots=True)
class Speed:
    """A first guess for planning, which the timings of earlier jobs then correct."""

    start_s: float
    # Seconds for a token, as a constant and a part for each billion parameters.
    prompt: tuple[float, float]
    output: tuple[float, float]

    def token_seconds(self, parameters_per_gpu: float) -> tuple[float, float]:
        """Return the seconds for a token of a prompt, and for one of an answer."""
        billions = parameters_per_gpu / 1e9
        prompt_s, output_s = (fixed + each * billions for fixed, each in (self.prompt, self.output))
        return prompt_s, output_s


@dataclass(frozen=True, slots=True)
class ServerInfo:
    """What a served model's `options` say about it."""

    options: dict[str, Any]  # with their defaults filled in
    addresses: list[str]  # which identify the model, if the config gives no `revision`
    counted_options: dict[str, Any]  # those that can change an answer


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineInfo:
    """All that evalmake needs to know about an engine without starting it."""

    start: str  # "module:function". It takes a model and a `Workload`, and returns an `Engine`
    speed: Speed
    # "module:function", for an engine whose imports are slow. It takes `deterministic`, and must
    # touch no device. A local run calls it early, in the process that will then call `start`.
    preload: str | None = None

    # The keys of `sampling` that it honours. Any other is refused, but for `n` and `retry_empty`,
    # which evalmake carries out itself.
    sampling_keys: frozenset[str]
    check_sampling: Callable[["Sampling"], Problem | None] = lambda _: None
    check_model: Callable[["Weights"], Problem | None] = lambda _: None

    # Set for an engine that can go on from `Request.begun`, and is `Resumable`. It returns why
    # doing so would change the meaning of some settings, or None where it would not.
    why_not_continue: Callable[["Decoding"], str | None] | None = None

    # Options that change only memory use, batching or logging. Any other counts: it is part of
    # the model's identity, so that changing it generates everything again.
    harmless_options: frozenset[str] = frozenset()
    # Options that choose other kernels. They count only under `deterministic`.
    kernel_options: frozenset[str] = frozenset()

    # Set for an engine that asks a server: it needs the network, and no weights or GPU.
    read_server: Callable[[Mapping[str, Any]], ServerInfo] | None = None

    default_dtype: str = "float32"  # for `dtype: auto`, if the checkpoint is not in 16 bits
    spare_positions: int = 0  # of the context, that a likelihood request must leave unused
    runs_encoder_decoders: bool = False
    runs_peft: bool = False  # if not, it gets any adapter but plain LoRA merged into the weights
    splits_attention_heads: bool = False  # over GPUs, whose number must then divide them
    fixes_rope_at_start: bool = False  # so a LongRoPE model's answers depend on its context length
    sized_at_start: bool = False  # so a request beyond its `Workload` needs a new engine
    can_sleep: bool = False  # it is `Keepable`, so `keep_engine_min` applies to it

    # Words to look for in its exceptions, in small letters, and the advice to give. The first wins.
    failure_advice: tuple[tuple[tuple[str, ...], str], ...] = ()
    small_cache_signs: tuple[str, ...] = ()  # words which mean that a smaller batch may fit
    crash_signs: tuple[str, ...] = ()  # words which mean that the cause is only in its log

    conda_environment: Path = ROOT / "envs" / "cpu.yaml"
    license: str | None = None
    citation: str | None = None  # BibTeX

    @property
    def served(self) -> bool:
        return self.read_server is not None


@cache
def find_engine(name: str) -> EngineInfo | None:
    """Return an engine's declaration, or None if none of that name is installed."""
    target = BUILT_IN.get(name) or _from_other_packages().get(name)
    if target is None:
        return None
    try:
        found = resolve_name(target)
    except Exception as error:
        raise ConfigError(f"the engine '{name}' ({target}) cannot be loaded: {error!r}") from error
    if not isinstance(found, EngineInfo):
        raise ConfigError(f"the engine '{name}' ({target}) must be an EngineInfo")
    return found


def engine_info(name: str) -> EngineInfo:
    """Return an engine's declaration. The error for an unknown name lists the known ones."""
    if found := find_engine(name):
        return found
    raise ConfigError(f"no engine is called '{name}'. {suggest(name, engine_names())}")


def engine_names() -> list[str]:
    return list(BUILT_IN | _from_other_packages())


def automatic_engine() -> str:
    """Return the name of the engine that `engine: auto` stands for here."""
    return next(filter(find_spec, _AUTOMATIC[:-1]), _AUTOMATIC[-1])


def is_served(name: str) -> bool:
    """Return whether an engine asks a server. Old results may name one that is not installed."""
    found = find_engine(name)
    return found is not None and found.served


def advise_engine(is_able: Callable[[EngineInfo], bool]) -> str:
    """Return a sentence that names a built-in engine which can do something."""
    return f"Use `engine: {next(name for name in BUILT_IN if is_able(engine_info(name)))}`"


def counted_options(name: str, options: Mapping[str, Any], deterministic: bool) -> dict[str, Any]:
    """Return the options that are part of a model's identity."""
    harmless = set(harmless_options(name, deterministic))
    return {option: value for option, value in options.items() if option not in harmless}


def harmless_options(name: str, deterministic: bool = False) -> Iterator[str]:
    """Yield the options that cannot change an engine's answers.

    One config runs on every engine that `auto` can choose, so these ignore each other's.
    """
    for engine in map(engine_info, _AUTOMATIC if name in _AUTOMATIC else [name]):
        yield from engine.harmless_options
        if not deterministic:
            yield from engine.kernel_options


def _from_other_packages() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
