"""Rows of tokens that go through the network together, with their attention cache."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import torch

from evalmake.store.requests import shared_length

_POSITIONS_AT_ONCE = 8192  # rows times tokens, in one pass over prompts
_CACHE_NAMES = ("cache", "past_key_values")  # Newer transformers has the first.
# These count distances by column, so padding between a shared prefix and a row would shift them.
_BY_COLUMN = ("sliding_window", "window_size", "attention_chunk_size", "alibi", "attn_config")


class Batch:
    """Runs prompts through the network. `logits` then has each row's scores for its next token."""

    def __init__(self, network: Any, prompts: Sequence[list[int]], share: bool) -> None:
        # Offloaded weights lie on no device, and their inputs are moved for them.
        self._network, self._may_share = network, share
        self._device = "cpu" if network.device.type == "meta" else network.device
        self._accepts = signature(network.forward).parameters
        self._cache_name = next((name for name in _CACHE_NAMES if name in self._accepts), "")
        self._cache: Any = None
        rope = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
        is_long = rope.get("rope_type") == "longrope"
        self._short_rope = rope["original_max_position_embeddings"] if is_long else -1
        self._ids = self._mask = torch.zeros((1, 0), dtype=torch.long, device=self._device)
        self.logits = self.start(prompts)

    def start(self, prompts: Sequence[list[int]]) -> Any:
        shared = self._shareable(prompts) if self._may_share else 0
        if shared:
            self._read([prompts[0][:shared]])
        self.select([0] * len(prompts))
        return self._read([prompt[shared:] for prompt in prompts])

    def step(self, tokens: Sequence[int]) -> Any:
        """Append a token to each row, and return the logits for the next."""
        return self.feed(torch.tensor(tokens, device=self._device)[:, None])[:, -1]

    def select(self, rows: Sequence[int]) -> None:
        """Keep these rows, in this order. A row may be named several times."""
        index = torch.tensor(rows, device=self._device)
        self._ids, self._mask = self._ids[index], self._mask[index]
        if self._cache is not None:
            self._cache.reorder_cache(index)

    def feed(self, ids: Any, mask: Any = None, keep: int = 1) -> Any:
        """Append columns, and return the logits after the last `keep` of them."""
        if self._ids.shape[1] <= self._short_rope < self._ids.shape[1] + ids.shape[1]:
            self._cache = None  # Its keys were rotated by LongRoPE's factors for short texts.
        self._ids = torch.cat([self._ids, ids], dim=1)
        self._mask = torch.cat([self._mask, torch.ones_like(ids) if mask is None else mask], dim=1)
        # A network with no cache that we know of reads everything again: slow, but right.
        new = self._ids.shape[1] if self._cache is None else ids.shape[1]
        optional = {
            "position_ids": (self._mask.cumsum(dim=1) - 1).clamp(min=0)[:, -new:],
            self._cache_name: self._cache,
            "logits_to_keep": keep,
        }
        output = self._network(
            input_ids=self._ids[:, -new:],
            attention_mask=self._mask,
            use_cache=True,
            **{name: value for name, value in optional.items() if name in self._accepts},
        )
        self._cache = output.get(self._cache_name)
        return output.logits[:, -keep:].to(self._device, torch.float32)

    def padded(self, rows: Sequence[list[int]], left: bool) -> tuple[Any, Any]:
        """Return rows of ids as one tensor, and the mask of those that are real."""
        width = max(map(len, rows))
        pads = [[-1] * (width - len(row)) for row in rows]
        filled = [pad + row if left else row + pad for pad, row in zip(pads, rows, strict=True)]
        ids = torch.tensor(filled, device=self._device)
        return ids.clamp(min=0), (ids >= 0).long()

    def _read(self, rows: Sequence[list[int]]) -> Any:
        ids, mask = self.padded(rows, left=True)
        step = max(_POSITIONS_AT_ONCE // len(rows), 1)
        for at in range(0, ids.shape[1], step):
            logits = self.feed(ids[:, at : at + step], mask[:, at : at + step])
        return logits[:, -1]

    def _shareable(self, prompts: Sequence[list[int]]) -> int:
        """Return how many leading tokens can be computed once for all rows."""
        config = self._network.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ["full_attention"])
        plain = kinds == {"full_attention"} and not any(getattr(config, k, 0) for k in _BY_COLUMN)
        if len(prompts) == 1 or not plain or getattr(self._network, "_is_stateful", False):
            return 0
        shared = min(shared_length(*prompts), min(map(len, prompts)) - 1)
        return shared if shared >= 8 else 0
