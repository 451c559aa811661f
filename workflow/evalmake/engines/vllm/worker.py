"""Methods that vLLM mixes into its workers, to load weights and adapters safely."""

import logging
from typing import Any

from vllm import envs
from vllm.platforms import current_platform

from evalmake.engines.vllm.invariance import mend_batch_invariance
from evalmake.engines.vllm.slots import skip_idle_allocations

# This import is the one hook that each worker runs before it captures its CUDA graphs.
if envs.VLLM_BATCH_INVARIANT and not current_platform.is_cpu():
    mend_batch_invariance()
skip_idle_allocations()  # On one GPU, the worker's process is the scheduler's too.


class _Unloaded(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if "not loaded" in (message := record.getMessage()):
            self.messages.append(message)


class Checks:
    model_runner: Any
    reload_weights: Any

    def evalmake_swap(self, folder: str) -> list[str]:
        """Load other weights in place, and return vLLM's complaints of tensors that it missed."""
        logger, handler = logging.getLogger("vllm"), _Unloaded()
        level = logger.level
        logger.setLevel(min(logger.getEffectiveLevel(), logging.WARNING))
        logger.addHandler(handler)
        try:
            self.reload_weights(weights_path=folder)
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
        return handler.messages

    def evalmake_leave_head_unadapted(self) -> None:
        """Drop the LoRA step on `lm_head`, which adds zero: weights for it are refused.

        Before 0.35 it always runs, and takes the rows of a span's logits for the batch's requests:
        it fails on a CPU, and can index past the last row on a GPU (vLLM issue 16668).
        """
        manager = self.model_runner.lora_manager._adapter_manager
        for kernels in manager.punica_wrapper_mapping.values():
            kernels.add_lora_logits = lambda logits, *_, **__: logits

    def evalmake_unmatched(self, adapter_id: int) -> list[str]:
        """The modules that a loaded adapter has weights for, and the model does not have."""
        manager = self.model_runner.lora_manager._adapter_manager
        return sorted(set(manager.get_adapter(adapter_id).loras) - set(manager.modules))
