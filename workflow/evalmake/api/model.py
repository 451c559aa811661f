"""`evalmake.generate` and `evalmake.Model`."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from evalmake.api import arguments
from evalmake.api.arguments import ModelSpec, Prompt
from evalmake.api.engine_process import EngineProcess
from evalmake.config.experiment import SharedSettings
from evalmake.config.loading import load_shared_settings, validated
from evalmake.config.models import Weights
from evalmake.engines.interface import Workload
from evalmake.engines.registry import engine_info
from evalmake.engines.runner import Batch, Hit, Runner
from evalmake.engines.stored import StoredResults
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.stages.render.renderer import Renderer
from evalmake.store import token_logprobs
from evalmake.store.folder import Store
from evalmake.store.requests import Failure, Generation, Request, parse_decoding
from evalmake.system.tables import Row, batched

_PROMPTS_AT_ONCE = 256
_MOST_WAITING = 4096  # prompts that may wait behind the first unanswered one
_ASSUMED_WORK_S = 60  # How much work will come is not known. This much picks a quick start.
_SHARED = SharedSettings.model_fields.keys() - {"models"}


@dataclass(frozen=True, slots=True)
class Result:
    """One prompt's answer. With `n` above 1 it is the first sample, and `samples` has them all."""

    text: str
    tokens: list[int]  # empty from a server
    finish_reason: str  # "stop" or "length"; from a server, also "content_filter" or "refusal"
    prompt: str  # as the model saw it
    cached: bool
    logprobs: list[float] | None = None  # of each token, if `logprobs` was set
    samples: tuple["Result", ...] = field(default=(), repr=False)
    answered_by: str | None = None  # the model that a server's reply names


class Model:
    """A model to generate with. Its engine starts when first needed, and runs until `close`."""

    def __init__(
        self, model: ModelSpec, *, config: str | os.PathLike[str] | None = None, **settings: Any
    ) -> None:
        shared = load_shared_settings([Path(config)] if config else None)
        self._shared, self._settings = _split_settings(shared, settings)
        self._values = arguments.model_values(model, shared)
        self._model = arguments.with_settings(self._values, self._settings)
        self._resolved = arguments.describe(self._model, self._shared)
        self._tokenizer = cache(lambda: _tokenizer(self._resolved))
        self._engine: EngineProcess | None = None
        self._is_busy = False

    def generate(
        self,
        prompts: Iterable[Prompt],
        *,
        ids: Iterable[object] | None = None,
        lazy: bool = False,
        force: bool = False,
        **settings: Any,
    ) -> list[Result] | Iterator[Result]:
        """Return a result for each prompt, in order. See `evalmake.generate`."""
        if isinstance(prompts, str | Mapping):
            raise ConfigError("`prompts` is a list of prompts. For one, write [prompt]")
        if fixed := sorted(settings.keys() & {*Weights.model_fields, "deterministic"}):
            raise ConfigError(f"give `{fixed[0]}` to evalmake.Model, since it changes the engine")
        shared, own = _split_settings(self._shared, settings)
        if force and shared.cache_only:
            raise ConfigError("`force` generates, and `cache_only` forbids that. Choose one")
        model = arguments.with_settings(self._values, self._settings | own)

        @cache
        def renderer(is_text: bool) -> Renderer:
            cell = arguments.cell_settings(model, shared, is_text)
            return Renderer(self._resolved, self._tokenizer(), cell, [])

        def rendered() -> Iterator[list[list[Row]]]:
            for batch in batched(arguments.items(prompts, ids), _PROMPTS_AT_ONCE):
                for is_text, items in groupby(batch, key=lambda item: item["is_text"]):
                    rows = renderer(is_text).rows(list(items))
                    yield list(batched(rows, renderer(is_text).n))

        results = self._results(rendered(), shared, force)
        return results if lazy else list(results)

    def close(self) -> None:
        """End the engine, which frees its GPUs. A later miss starts another."""
        if self._engine:
            self._engine.close()
            self._engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _results(
        self, batches: Iterator[list[list[Row]]], shared: SharedSettings, force: bool
    ) -> Iterator[Result]:
        if self._is_busy:
            raise EvalmakeError("this model is still answering a lazy call. Finish or close that")

        self._resolved.verify()
        store = Store(Path(shared.store))
        stored = StoredResults(store, self._resolved, "evalmake.generate", replace=force)
        queue = _PromptQueue()

        def engine_for(requests: Sequence[Request]) -> EngineProcess:
            if shared.cache_only:
                prompt = queue.prompt_of(requests[0].key)
                raise EvalmakeError(f"`cache_only` is set, and {prompt} is not in the store")
            return self._engine_for(requests)

        runner = Runner(engine_for, self._fits)
        adapter = self._resolved.folders.adapter
        stream = (
            Batch([_request(row, adapter) for row in rows], stored) if rows else None
            for rows in queue.admit(batches)
        )
        self._is_busy = True
        try:
            with closing(stored):
                for event in runner.run(stream):
                    if isinstance(event, Failure):
                        prompt = queue.prompt_of(event.key)
                        raise EvalmakeError(f"{prompt} got no answer: {event.error}")
                    answer = event.result if isinstance(event, Hit) else event
                    if isinstance(answer, Generation):
                        yield from queue.answer(answer, cached=isinstance(event, Hit))
        finally:
            self._is_busy = False
            if runner.has_work_in_flight:
                self.close()

    def _fits(self, requests: Sequence[Request]) -> bool:
        """Return whether an engine is running that can take these requests."""
        if self._engine is None:
            return False
        sized = self._engine.workload
        longest, top = _size(requests)
        is_within = longest <= sized.longest and top <= sized.top_logprobs
        return is_within or not engine_info(self._resolved.engine).sized_at_start

    def _engine_for(self, requests: Sequence[Request]) -> EngineProcess:
        """Return the running engine or, if that is too small, a new one with room to spare."""
        longest, top = _size(requests)
        if self._engine:
            if self._fits(requests):
                return self._engine
            sized = self._engine.workload
            longest, top = max(longest, sized.longest), max(top, sized.top_logprobs)
            self.close()
        workload = Workload(max(2 * longest, 4095), _ASSUMED_WORK_S, top_logprobs=max(top, 20))
        self._engine = EngineProcess(self._resolved, workload)
        return self._engine


class _PromptQueue:
    """Puts answers, which come in any order, back into the order of the prompts."""

    def __init__(self) -> None:
        self._waiting: deque[list[Row]] = deque()  # each prompt, as the rows of its samples
        self._unanswered: dict[str, list[Row]] = {}

    def admit(self, batches: Iterator[list[list[Row]]]) -> Iterator[list[Row] | None]:
        """Yield each batch's rows, and None for as long as too many prompts are waiting."""
        for prompts in batches:
            self._waiting += prompts
            rows = [row for samples in prompts for row in samples]
            for row in rows:
                self._unanswered.setdefault(row["key"].decode(), []).append(row)
            yield rows
            while len(self._waiting) >= _MOST_WAITING:
                yield None

    def answer(self, answer: Generation, cached: bool) -> Iterator[Result]:
        """Record an answer, and yield the results whose turn has now come."""
        for row in self._unanswered.pop(answer.key, ()):
            row["result"] = _result(answer, row["prompt"], cached)
        # From the end, since the last sample is likely to be answered last.
        while self._waiting and all("result" in row for row in reversed(self._waiting[0])):
            samples = tuple(row["result"] for row in self._waiting.popleft())
            yield replace(samples[0], samples=samples)

    def prompt_of(self, key: str) -> str:
        return f"{self._unanswered[key][0]['prompt']!r:.80}"


def generate(
    prompts: Iterable[Prompt],
    model: ModelSpec,
    *,
    ids: Iterable[object] | None = None,
    lazy: bool = False,
    force: bool = False,
    **settings: Any,
) -> list[Result] | Iterator[Result]:
    """Answer each prompt, in order, from the workflow's store or else by loading the model.

    A prompt is text or a list of messages. `model` is a name in the config, a folder, a Hub id, or
    a mapping as in the config. Other keywords are keys of a model or of its `sampling`; `seed`,
    `store`, `salt`, `deterministic` or `cache_only`; or `config`, a file to take those from.
    `lazy` gives an iterator, and `force` replaces what is stored. Seeds derive from `ids`.
    """
    opened = Model(model, **settings)
    found = opened.generate(prompts, ids=ids, lazy=True, force=force)

    def results() -> Iterator[Result]:
        with opened:
            yield from found

    return results() if lazy else list(results())


def _split_settings(
    shared: SharedSettings, settings: Mapping[str, Any]
) -> tuple[SharedSettings, dict[str, Any]]:
    """Apply the keywords that are shared settings, and return those with the other keywords."""
    top = {k: os.fspath(v) if k == "store" else v for k, v in settings.items() if k in _SHARED}
    checked = validated(SharedSettings, top, "evalmake.generate")
    changed = shared.model_copy(update={key: getattr(checked, key) for key in top})
    return changed, {key: value for key, value in settings.items() if key not in top}


def _tokenizer(model: ResolvedModel) -> Any:
    return None if model.served else load_tokenizer(model)


def _request(row: Row, adapter: str | None) -> Request:
    decoding = parse_decoding(row["decoding"])
    return Request(row["key"].decode(), row["tokens"].tolist(), decoding, row["seed"], adapter)


def _size(requests: Sequence[Request]) -> tuple[int, int]:
    """Return the most tokens, and the most top log-probabilities, that any request needs."""
    longest = max(len(request.tokens) + request.decoding.max_tokens for request in requests)
    return longest, max(request.decoding.top_needed for request in requests)


def _result(answer: Generation, prompt: str, cached: bool) -> Result:
    own = token_logprobs.unpack(answer.logprobs).own.tolist() if answer.logprobs else None
    return Result(
        answer.text,
        answer.tokens,
        answer.finish_reason,
        prompt,
        cached,
        own,
        answered_by=answer.answered_by,
    )
