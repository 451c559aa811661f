"""What every engine offers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

from evalmake.engines.registry import engine_info
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.store.requests import Event, Request, Unfinished

MAX_ADAPTERS = 32  # that one call of `run` may use


class SwapFailed(EvalmakeError):
    """An engine cannot show that it holds the next checkpoint, which needs a new engine."""


@dataclass(frozen=True, slots=True)
class Savings:
    """How far an engine is to hold back, after it ran out of memory. No key depends on this."""

    batch: int = 0  # steps towards smaller batches
    headroom: int = 0  # steps towards leaving more of the GPU unreserved


@dataclass(frozen=True, slots=True)
class Workload:
    """What an engine is about to be asked, so that it can size itself."""

    longest: int  # tokens in a prompt and its answer
    seconds: float = 0.0  # a guess
    adapters: int = 0
    lora_rank: int = 0
    scores_spans: bool = False  # whether a likelihood covers several tokens
    top_logprobs: int = 0
    generates: bool = True  # False if it only scores
    savings: Savings = field(default_factory=Savings)
    shares_work: bool = False  # whether other jobs can take the requests that it has not read
    shared_tokens: int = 0  # in the prefix that a whole batch shares, times the size of that batch
    is_kept: bool = False  # whether it is to sleep afterwards, and serve later runs


class Engine(Protocol):
    made_by: dict[str, Any]  # recorded with each result: `engine` ("NAME VERSION") and `device`

    def swap_weights(self, model: ResolvedModel) -> None:
        """Go on with a checkpoint that has the same config and tensors, or raise `SwapFailed`."""

    def add_adapter(self, folder: str) -> None:
        """Read a LoRA adapter now. Raises `EvalmakeError`, and stays usable, if it does not fit."""

    def run(self, requests: Iterable[Request | None]) -> Iterator[Event]:
        """Yield one outcome for each request as it finishes, in any order.

        None is yielded between steps, so that a caller can stop at any time. A None among the
        requests means that there is no other just now: the engine goes on, and asks again.
        """

    def close(self) -> None:
        """Free the device, and end any child process."""


@runtime_checkable
class Resumable(Protocol):
    """An engine whose answers can be saved while they are being generated."""

    def unfinished(self) -> list[Unfinished]:
        """Return the answers in flight. It is called between steps, and after `run` has raised."""


class Keepable(Engine, Protocol):
    """An engine that can outlive a run. It was started for a `Workload` with `is_kept`."""

    def sleep(self) -> None:
        """Free the device's memory, and forget all adapters. If it raises, the engine is closed."""

    def wake(self, model: ResolvedModel, workload: Workload) -> None:
        """Go on with a model of the same engine group, or raise `SwapFailed` if it does not fit."""


def start_engine(model: ResolvedModel, workload: Workload) -> Engine:
    """Load the model's base weights. Its adapter, if it has one, is added by the caller."""
    engine: Engine = resolve_name(engine_info(model.engine).start)(model, workload)
    return engine
