"""Put another checkpoint's weights into a running vLLM, and verify that by its tensors."""

import time
from typing import Any

from evalmake.engines.interface import SwapFailed
from evalmake.engines.merging import weights_to_load
from evalmake.errors import some
from evalmake.models.resolved import ResolvedModel


class Swapper:
    """Swaps the weights of an `LLMEngine` that has just started with the model `first`."""

    def __init__(self, engine: Any, first: ResolvedModel) -> None:
        self._engine, self._first = engine, first
        self._as_started = self._samples() if first.tensors else []
        self._is_rehearsed = False

    def swap(self, model: ResolvedModel) -> None:
        """Load a model's weights, or raise `SwapFailed`, which may leave the engine unusable."""
        if not model.tensors or model.tensors != self._first.tensors:
            raise SwapFailed("its tensors have other names or shapes than the checkpoint before")
        if not self._is_rehearsed:
            self._rehearse()
        self._load(model)
        self._forget_prefixes()

    def reload(self, loaded: ResolvedModel) -> None:
        """Load the present weights again. If they are the first, that is also the rehearsal."""
        if self._is_rehearsed:
            self._load(loaded)
        else:
            self._rehearse()
        self._forget_prefixes()

    def _forget_prefixes(self) -> None:
        for _ in range(50):  # A step of an aborted request may still be in flight.
            if self._engine.reset_prefix_cache():
                return
            time.sleep(0.1)
        raise SwapFailed("vLLM could not forget the prefixes of the checkpoint before")

    def _rehearse(self) -> None:
        """Check that reloading the first checkpoint gives the tensors that starting with it gave.

        A reload can skip a step that rearranges weights for their kernel, as 0.35 does for experts
        on a CPU. Every tensor then arrives, and every answer is wrong.
        """
        self._load(self._first)
        for before, now in zip(self._as_started, self._samples(), strict=True):
            if changed := [name for name in before if now.get(name) != before[name]]:
                raise SwapFailed(f"vLLM's reload differs from its start in {some(changed, 3)}")
        self._is_rehearsed = True

    def _load(self, model: ResolvedModel) -> None:
        try:
            with weights_to_load(model) as folder:
                missed = self._engine.collective_rpc("evalmake_swap", args=(folder,))
        except Exception as error:
            raise SwapFailed(f"vLLM could not swap in its weights: {error}") from error
        if any(missed):
            raise SwapFailed(f"vLLM did not swap in {some(max(missed), 3)}")

    def _samples(self) -> list[dict[str, str]]:
        """Return each worker's digests of its weights."""
        return list(self._engine.collective_rpc("evalmake_sample_weights"))
