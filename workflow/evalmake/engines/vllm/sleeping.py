"""Free a vLLM engine's GPU memory between runs, and bring the engine back."""

from collections.abc import Callable
from typing import Any

from evalmake.engines.interface import SwapFailed
from evalmake.engines.vllm.swapping import Swapper
from evalmake.models.resolved import ResolvedModel

# vLLM's levels of sleep. Both drop the KV cache and forget its prefixes.
_WEIGHTS_TO_HOST, _DISCARD_WEIGHTS = 1, 2


class Sleeper:
    """Discards weights that a swap can load again, and moves any others to host memory.

    The others are quantized, or have adapters, whose tables vLLM 0.26 would discard as well.
    `ask` returns the engine's answer to one fixed question.
    """

    def __init__(
        self, engine: Any, swapper: Swapper, can_reload: bool, ask: Callable[[], object]
    ) -> None:
        self._engine, self._swapper, self._ask = engine, swapper, ask
        self._can_reload, self._is_rehearsed = can_reload, False

    def sleep(self, loaded: ResolvedModel) -> None:
        if self._can_reload and not self._is_rehearsed:
            self._rehearse(loaded)
        self._engine.sleep(_DISCARD_WEIGHTS if self._can_reload else _WEIGHTS_TO_HOST)

    def wake(self, loaded: ResolvedModel, wanted: ResolvedModel) -> None:
        if not self._can_reload and wanted.loaded_weights != loaded.loaded_weights:
            raise SwapFailed("the kept engine cannot load other weights")
        self._engine.wake_up()
        if self._can_reload:
            self._swapper.swap(wanted)

    def _rehearse(self, loaded: ResolvedModel) -> None:
        """Check that a sleep loses nothing that loading the weights does not bring back.

        It also has the swap rehearsed now, while the first checkpoint's files are still there.
        """
        before = self._ask()
        self._engine.sleep(_DISCARD_WEIGHTS)
        self._engine.wake_up()
        self._swapper.reload(loaded)
        if self._ask() != before:
            raise SwapFailed("vLLM gives other answers after it has slept")
        self._is_rehearsed = True
