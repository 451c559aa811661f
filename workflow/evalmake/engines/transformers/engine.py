"""Sort requests into batches of similar length, and halve a batch that runs out of memory."""

import gc
import traceback
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import torch
import transformers

from evalmake.engines.appetite import Appetite
from evalmake.engines.interface import MAX_ADAPTERS, Workload
from evalmake.engines.scoring import context_of
from evalmake.engines.stream import by_context, take_ready
from evalmake.engines.transformers import loading, passes
from evalmake.engines.transformers.answer import Answer
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.store.requests import Event, Failure, FirstToken, Request, Unfinished

Group = list[Request]  # one generation, or the likelihoods of one context

_SORTED_AT_ONCE = 4096
_PREFIX_TOKENS = 64
_PREFIX_SHARERS = 4
_USUAL_ANSWER = 256


def start(model: ResolvedModel, workload: Workload) -> "TransformersEngine":
    return TransformersEngine(model, workload.shares_work)


class TransformersEngine:
    def __init__(self, model: ResolvedModel, shares_work: bool = False) -> None:
        device = loading.device_of(model)
        if model.deterministic:
            loading.make_repeatable(device)
        self._tokenizer = load_tokenizer(model)
        self.swap_weights(model)
        on_gpu = device.startswith("cuda")
        self._share = model.options.get("enable_prefix_caching", True)
        self._alone, self._short_rope = model.deterministic, model.short_rope_context
        self._in_flight: list[Answer] = []
        self._size_batches(model, shares_work)
        self.made_by = {
            "engine": f"transformers {transformers.__version__}",
            "torch": torch.__version__,
            "device": torch.cuda.get_device_name(device) if on_gpu else device,
            "gpus": model.gpus,
        }

    def swap_weights(self, model: ResolvedModel) -> None:
        self.close()
        self._network = loading.load_weights(model)
        self._adapters: Any = loading.Adapters(self._network)

    def add_adapter(self, folder: str) -> None:
        self._adapters.add(folder, keep=MAX_ADAPTERS)

    def sleep(self) -> None:
        self._in_flight = []
        self.close()

    def wake(self, model: ResolvedModel, workload: Workload) -> None:
        self._size_batches(model, workload.shares_work)
        self.swap_weights(model)

    def close(self) -> None:
        if getattr(self, "_network", None) is not None:
            self._network = self._adapters = None
            gc.collect()
            torch.cuda.empty_cache()

    def run(self, requests: Iterable[Request | None]) -> Iterator[Event]:
        groups = ([r] if r else None for r in requests) if self._alone else by_context(requests)
        ended = False
        while not ended:
            most = self._appetite.most_waiting() if self._appetite else _SORTED_AT_ONCE
            window, ended = take_ready(groups, min(most, _SORTED_AT_ONCE))
            for alike in _sorted_alike(window):
                self._adapters.activate(alike[0][0].adapter)
                while alike:
                    batch = self._take_batch(alike)
                    yield from self._attempt(batch)
                    if self._appetite:
                        self._appetite.note(len(batch))
            yield None

    def unfinished(self) -> list[Unfinished]:
        return [answer.unfinished() for answer in self._in_flight]

    def _size_batches(self, model: ResolvedModel, shares_work: bool) -> None:
        on_gpu = loading.device_of(model).startswith("cuda")
        self._rows = model.options.get("batch_size", 256 if on_gpu else 32)
        self._tokens = model.options.get("max_batch_tokens", 131_072 if on_gpu else 32_768)
        self._appetite = Appetite(1 if self._alone else self._rows) if shares_work else None

    def _take_batch(self, waiting: deque[Group]) -> list[Group]:
        batch = [waiting.popleft()]
        rows, width = _rows(batch[0]), _width(batch[0])
        while waiting and not (self._goes_alone(batch[0]) or self._goes_alone(waiting[0])):
            rows, width = rows + _rows(waiting[0]), max(width, _width(waiting[0]))
            if rows > self._rows or rows * width > self._tokens:
                break
            batch.append(waiting.popleft())
        return batch

    def _goes_alone(self, group: Group) -> bool:
        """Return whether a group needs its own batch. LongRoPE follows a batch's longest row."""
        longest = max(len(request.tokens) + request.decoding.max_tokens for request in group)
        return self._alone or 0 < self._short_rope < longest

    def _attempt(self, batch: list[Group]) -> Iterator[Event]:
        """Answer a batch. After an error, retry it in halves, so one bad request fails alone."""
        finished = set()
        try:
            for outcome in self._answer(batch):
                if outcome and not isinstance(outcome, FirstToken):
                    finished.add(outcome.key)
                yield outcome
            return
        except Exception as error:
            traceback.print_exc()
            message = f"{type(error).__name__}: {error}"
        left = [rest for group in batch if (rest := [r for r in group if r.key not in finished])]
        if (
            "out of memory" in message.lower()
            or "allocate memory" in message
            or "MemoryError" in message
        ):
            self._rows = max(min(self._rows, sum(map(_rows, batch)) // 2), 1)
            message = "out of memory, even alone. Lower `sampling.max_tokens`, or raise `gpus`"
            torch.cuda.empty_cache()
        if len(left) == 1:
            left = [[request] for request in left[0]]
        if len(batch) == len(batch[0]) == 1:
            yield Failure(batch[0][0].key, message)
            return
        for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
            yield from self._attempt(half)

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _answer(self, batch: list[Group]) -> Iterator[Event]:
        network, requests = self._network, [group[0] for group in batch]
        if requests[0].decoding.start is not None:
            yield from passes.score(network, batch)
        elif requests[0].decoding.beams > 1:
            yield from passes.search(network, self._tokenizer, requests, self._share)
        else:
            transcripts = passes.transcripts_of(network, self._tokenizer, requests)
            self._in_flight = [Answer(transcript) for transcript in transcripts]
            yield from passes.generate(network, self._in_flight, self._share, self._alone)


def _sorted_alike(groups: list[Group]) -> Iterator[deque[Group]]:
    """Yield sets of groups that can share a batch, longest first so memory runs out early."""
    prefixes = [tuple(context_of(group[0])[:_PREFIX_TOKENS]) for group in groups]
    # An item's samples share all of their prompt. That alone is no reason for a small batch.
    distinct = {
        (p, len(g[0].tokens), *g[0].tokens[-_PREFIX_TOKENS:])
        for p, g in zip(prefixes, groups, strict=True)
    }
    sharers = Counter(prompt[0] for prompt in distinct)
    runs: dict[Hashable, list[Group]] = defaultdict(list)
    for prefix, group in zip(prefixes, groups, strict=True):
        decoding = group[0].decoding
        settings = replace(decoding, max_tokens=0) if decoding.start is None else None
        shared = sharers[prefix] >= _PREFIX_SHARERS and prefix
        runs[group[0].adapter, settings, shared, len(group[0].begun_tokens)].append(group)
    for run in runs.values():
        yield deque(sorted(run, key=lambda group: -len(context_of(group[0]))))


def _rows(group: Group) -> int:
    """Return how many rows of a batch a group takes. A one-token continuation takes none."""
    spans = sum(len(r.tokens) - (r.decoding.start or 0) > 1 for r in group)
    return max(spans, group[0].decoding.beams)


def _width(group: Group) -> int:
    return max(
        len(r.tokens) + min(r.decoding.max_tokens, len(r.begun_tokens) + _USUAL_ANSWER)
        for r in group
    )
