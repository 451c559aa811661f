"""Answer one batch of requests."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from evalmake.engines.beams import BeamSearch
from evalmake.engines.scoring import NOT_A_NUMBER, context_of, continuation_of, likelihood
from evalmake.engines.transcript import Transcript
from evalmake.engines.transformers.answer import Answer
from evalmake.engines.transformers.batch import Batch
from evalmake.engines.transformers.encoded_batch import EncodedBatch
from evalmake.engines.transformers.sampler import next_tokens
from evalmake.store.requests import Event, Failure, FirstToken, Request

_LOGITS_AT_ONCE = 1 << 26  # positions times vocabulary: 256 MB


def _read(network: Any, prompts: Sequence[list[int]], share: bool = True) -> Batch:
    return (EncodedBatch if network.config.is_encoder_decoder else Batch)(network, prompts, share)


def transcripts_of(network: Any, tokenizer: Any, requests: Sequence[Request]) -> list[Transcript]:
    return [Transcript(r, tokenizer, not network.config.is_encoder_decoder) for r in requests]


def generate(network: Any, rows: list[Answer], share: bool, repeatable: bool) -> Iterator[Event]:
    """Finish answers that are equally far along. Each leaves `rows` as soon as it finishes.

    A `repeatable` batch reads what was begun a token at a time, so that it rounds as it did then.
    """
    requests = [row.transcript.request for row in rows]
    stepwise = repeatable or network.config.is_encoder_decoder
    prompts = [each.tokens if stepwise else each.tokens + each.begun_tokens for each in requests]
    batch = _read(network, prompts, share)
    logits, top = batch.logits, requests[0].decoding.logprobs
    for column in zip(*(each.begun_tokens for each in requests if stepwise), strict=True):
        yield None
        logits = batch.step(column)
    yield from (FirstToken(request.key) for request in requests if request.streamed)
    while True:
        broken = (~logits.amax(dim=-1).isfinite()).tolist()
        transcripts, generators = [row.transcript for row in rows], [row.random for row in rows]
        usable = logits.nan_to_num() if any(broken) else logits
        tokens = next_tokens(usable, transcripts, generators)
        if top is not None:
            for row, position in zip(rows, _logprobs(logits, tokens, top), strict=True):
                row.logprobs.append(position)
        unfinished = []
        for number, row in enumerate(rows):
            if broken[number]:
                yield Failure(row.transcript.request.key, NOT_A_NUMBER)
            elif row.transcript.extend([tokens[number]]):
                yield row.result()
            else:
                unfinished.append(number)
        rows[:] = [rows[number] for number in unfinished]
        if not rows:
            return
        if len(rows) < len(tokens):
            batch.select(unfinished)
        yield None
        logits = batch.step([row.transcript.tokens[-1] for row in rows])


def _logprobs(logits: Any, tokens: list[int], top: int) -> Iterator[tuple[Any, Any, Any]]:
    logprobs = logits.log_softmax(dim=-1)
    values, ids = logprobs.topk(min(top, logprobs.shape[1]))
    own = logprobs[range(len(tokens)), tokens]
    return zip(*(tensor.cpu().numpy() for tensor in (own, ids, values)), strict=True)


def search(
    network: Any, tokenizer: Any, requests: Sequence[Request], share: bool
) -> Iterator[Event]:
    """Answer each request by beam search. The batch has a row for each unfinished beam."""
    batch = _read(network, [request.tokens for request in requests], share)
    rows = transcripts_of(network, tokenizer, requests)
    searches = [(row, BeamSearch(row.request.decoding)) for row in rows]
    logits, top = batch.logits, min(requests[0].decoding.top_needed, batch.logits.shape[1])
    yield from (FirstToken(request.key) for request in requests if request.streamed)
    while True:
        if logits.isnan().any():
            raise FloatingPointError(NOT_A_NUMBER)
        values, ids = (tensor.tolist() for tensor in logits.log_softmax(dim=-1).topk(top))
        candidates = [list(zip(*pair, strict=True)) for pair in zip(ids, values, strict=True)]
        first, parents = 0, []
        for row, own in searches:
            width = len(own.beams)
            own.advance(candidates[first : first + width])
            parents += [first + beam.parent for beam in own.beams]
            first += width
            if not own.beams:
                row.extend(own.best)
                yield row.result()
        if not (searches := [(row, own) for row, own in searches if own.beams]):
            return
        yield None
        batch.select(parents)
        logits = batch.step([beam.tokens[-1] for _, own in searches for beam in own.beams])


def score(network: Any, groups: Sequence[list[Request]]) -> Iterator[Event]:
    """Yield each continuation's likelihood. A group's shared context is read only once."""
    batch = _read(network, [context_of(group[0]) for group in groups])
    requests = [request for group in groups for request in group]
    owners = [number for number, group in enumerate(groups) for _ in group]
    ids, real = batch.padded([continuation_of(request) for request in requests], left=False)
    first = batch.logits.log_softmax(dim=-1)
    totals = first[owners, ids[:, 0]].double()
    greedy = first.argmax(dim=-1)[owners] == ids[:, 0]
    longer = (real.sum(dim=1) > 1).nonzero()[:, 0]
    if len(longer):
        batch.select([owners[row] for row in longer.tolist()])
        inputs, targets, real = ids[longer, :-1], ids[longer, 1:], real[longer, 1:]
        step = max(_LOGITS_AT_ONCE // (len(longer) * first.shape[1]), 1)
        for at in range(0, inputs.shape[1], step):
            yield None
            expected, counts = targets[:, at : at + step], real[:, at : at + step]
            logits = batch.feed(inputs[:, at : at + step], counts, keep=expected.shape[1])
            own = logits.log_softmax(dim=-1).gather(2, expected[..., None])[..., 0]
            totals[longer] += torch.where(counts > 0, own, 0).double().sum(dim=1)
            greedy[longer] &= ((logits.argmax(dim=-1) == expected) | (counts == 0)).all(dim=1)
    for request, total, is_greedy in zip(requests, totals.tolist(), greedy.tolist(), strict=True):
        yield likelihood(request.key, total, is_greedy)
