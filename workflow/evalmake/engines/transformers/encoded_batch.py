"""A batch for an encoder-decoder network, whose prompts are read once by the encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

from evalmake.engines.transformers.batch import Batch


class EncodedBatch(Batch):
    def start(self, prompts: Sequence[list[int]]) -> Any:
        ids, self._mask = self.padded(prompts, left=False)
        # The encoder's states stand where the ids do, so that `select` takes their rows too.
        self._ids = self._network.get_encoder()(input_ids=ids, attention_mask=self._mask)[0]
        config = self._network.config
        first = getattr(config, "decoder_start_token_id", None)
        return self.step([config.pad_token_id if first is None else first] * len(prompts))

    def feed(self, ids: Any, mask: Any = None, keep: int = 1) -> Any:
        """Feed tokens to the decoder, and return its logits. End padding needs no mask."""
        output = self._network(
            encoder_outputs=BaseModelOutput(self._ids),
            attention_mask=self._mask,
            decoder_input_ids=ids,
            use_cache=True,
            **{self._cache_name: self._cache},
        )
        self._cache = output.get(self._cache_name)
        return output.logits[:, -keep:].to(self._device, torch.float32)
