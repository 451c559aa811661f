"""Choose next tokens as vLLM does: bias, minimum length, penalties, temperature, then filters."""

from collections.abc import Sequence
from random import Random
from typing import Any

import torch

from evalmake.engines.transcript import Transcript
from evalmake.store.requests import Decoding


def next_tokens(logits: Any, rows: Sequence[Transcript], generators: Sequence[Random]) -> list[int]:
    """Return the next token of each row. All rows have the same settings and answer length.

    Each row has its own random generator, so that its draws do not depend on the rest of the batch.
    """
    decoding = rows[0].request.decoding
    logits = logits.clone()
    for token, bias in decoding.logit_bias:
        logits[:, token] += bias
    if len(rows[0].tokens) < decoding.min_tokens:
        logits[:, list(decoding.eos_ids)] = -torch.inf
    _penalise(logits, rows, decoding)
    if not decoding.temperature:
        return list(logits.argmax(dim=-1).tolist())
    cumulative = probabilities(logits, decoding).cumsum(dim=-1, dtype=torch.float64)
    rolls = cumulative.new_tensor([[each.random()] for each in generators]) * cumulative[:, -1:]
    return list((cumulative <= rolls).sum(dim=-1).tolist())


def _penalise(logits: Any, rows: Sequence[Transcript], decoding: Decoding) -> None:
    """Apply the penalties in place. Only the repetition penalty counts the prompt too."""
    if (factor := decoding.repetition_penalty) != 1:
        for scores, row in zip(logits, rows, strict=True):
            seen = list({*row.request.tokens, *row.tokens})
            scores[seen] = torch.where(
                scores[seen] > 0, scores[seen] / factor, scores[seen] * factor
            )
    if (decoding.presence_penalty or decoding.frequency_penalty) and rows[0].tokens:
        said = torch.tensor([row.tokens for row in rows], device=logits.device)
        counts = torch.zeros_like(logits).scatter_add_(1, said, logits.new_ones(said.shape))
        logits -= decoding.frequency_penalty * counts + decoding.presence_penalty * (counts > 0)


def probabilities(logits: Any, decoding: Decoding) -> Any:
    """Return each token's chance after temperature and filters. Rows need not sum to 1."""
    chances = (logits / decoding.temperature).softmax(dim=-1)
    if decoding.min_p:
        chances[chances < decoding.min_p * chances.amax(dim=-1, keepdim=True)] = 0
    if 0 < decoding.top_k < chances.shape[1]:
        chances[chances < chances.topk(decoding.top_k).values[:, -1:]] = 0
    if decoding.top_p < 1:
        ranked, order = chances.sort(dim=-1, descending=True, stable=True)
        before = ranked.cumsum(dim=-1) - ranked
        ranked[before >= decoding.top_p * ranked.sum(dim=-1, keepdim=True)] = 0
        chances.scatter_(1, order, ranked)
    return chances
