"""`evalmake.generate`, `evalmake.loglikelihood` and `evalmake.Model`."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, Self, TypeVar

from evalmake.api import arguments
from evalmake.api.answers import Likelihood, PromptQueue, Result, likelihood_of, result_of
from evalmake.api.arguments import ModelSpec, Prompt
from evalmake.api.engine_process import EngineProcess
from evalmake.api.in_memory import Snapshot
from evalmake.config.experiment import SharedSettings
from evalmake.config.loading import load_shared_settings, validated
from evalmake.config.models import Weights
from evalmake.engines.interface import Workload
from evalmake.engines.registry import engine_info
from evalmake.engines.reuse import OtherLimits
from evalmake.engines.runner import Batch, Hit, Runner
from evalmake.engines.stored import StoredResults
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.scorers.registry import Kind
from evalmake.stages.render.renderer import Renderer
from evalmake.store.folder import Store
from evalmake.store.requests import Failure, FirstToken, Request, parse_decoding
from evalmake.system.tables import Row, batched

_PROMPTS_AT_ONCE = 256
_ASSUMED_WORK_S = 60  # How much work will come is not known. This much picks a quick start.
T = TypeVar("T")
_SHARED = SharedSettings.model_fields.keys() - {"models"}


class Model:
    """A model to generate with. Its engine starts when first needed, and runs until `close`."""

    def __init__(
        self, model: ModelSpec, *, config: str | os.PathLike[str] | None = None, **settings: Any
    ) -> None:
        shared = load_shared_settings([Path(config)] if config else None)
        self._shared, self._settings = _split_settings(shared, settings)
        self._values = arguments.model_values(model, shared)
        if "tokenizer" in self._settings:
            self._values["tokenizer"] = self._settings.pop("tokenizer")
        self._snapshot = Snapshot(self._values)
        self._values = json.loads(json.dumps(self._snapshot.entry, default=os.fspath))
        self._model = arguments.with_settings(self._values, self._settings)
        self._resolved, self._is_deleted = arguments.describe(self._model, self._shared)
        self._tokenizer = cache(partial(_tokenizer, self._resolved))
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
        answered = self._ask(arguments.items(prompts, ids), "generate", force, settings)
        results = (result_of(rows) for rows in answered)
        return results if lazy else list(results)

    def loglikelihood(
        self,
        pairs: Iterable[tuple[Prompt, str]],
        *,
        lazy: bool = False,
        force: bool = False,
        **settings: Any,
    ) -> list[Likelihood] | Iterator[Likelihood]:
        """Return the likelihood of each continuation, in order. See `evalmake.loglikelihood`."""
        answered = self._ask(arguments.pair_items(pairs), "likelihood", force, settings)
        results = (likelihood_of(rows) for rows in answered)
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

    def _ask(
        self, items: Iterator[Row], kind: Kind, force: bool, settings: Mapping[str, Any]
    ) -> Iterator[list[Row]]:
        """Check the settings now, and return an iterator of each item's answered rows."""
        if fixed := sorted(settings.keys() & {*Weights.model_fields, "deterministic"}):
            raise ConfigError(f"give `{fixed[0]}` to evalmake.Model, since it changes the engine")
        shared, own = _split_settings(self._shared, settings)
        if force and shared.cache_only:
            raise ConfigError("`force` generates, and `cache_only` forbids that. Choose one")
        model = arguments.with_settings(self._values, self._settings | own)

        @cache
        def renderer(is_text: bool) -> Renderer:
            cell = arguments.cell_settings(model, shared, is_text, kind)
            return Renderer(self._resolved, self._tokenizer(), cell, [])

        def rendered() -> Iterator[list[list[Row]]]:
            for batch in batched(items, _PROMPTS_AT_ONCE):
                for is_text, alike in groupby(batch, key=lambda item: item["is_text"]):
                    rows = renderer(is_text).rows(list(alike))
                    yield list(batched(rows, renderer(is_text).n))

        return self._answered(rendered(), shared, force)

    def _answered(
        self, batches: Iterator[list[list[Row]]], shared: SharedSettings, force: bool
    ) -> Iterator[list[Row]]:
        if self._is_busy:
            raise EvalmakeError("this model is still answering a lazy call. Finish or close that")

        self._resolved.verify()
        store = Store(Path(shared.store))
        other_limits = OtherLimits(store, self._resolved, shared.salt)
        stored = StoredResults(
            store, self._resolved, "evalmake.generate", replace=force, other_limits=other_limits
        )
        queue = PromptQueue()

        def engine_for(requests: Sequence[Request]) -> EngineProcess:
            if shared.cache_only or self._is_deleted:
                why = "`cache_only` is set" if shared.cache_only else "the checkpoint was deleted"
                prompt = queue.prompt_of(requests[0].key)
                raise EvalmakeError(f"{why}, and {prompt} is not in the store")
            return self._engine_for(requests)

        runner = Runner(engine_for, self._fits)
        adapter = self._resolved.folders.adapter
        stream = (
            Batch([_request(row, adapter) for row in rows], stored) if rows else None
            for rows in queue.admit(batches)
        )
        self._is_busy = True
        try:
            with closing(stored), closing(runner.run(stream)) as events:
                for event in events:
                    if isinstance(event, Failure):
                        prompt = queue.prompt_of(event.key)
                        raise EvalmakeError(f"{prompt} got no answer: {event.error}")
                    answer = event.result if isinstance(event, Hit) else event
                    if answer and not isinstance(answer, Failure | FirstToken):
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
        longest, top, has_spans = _size(requests)
        is_within = longest <= sized.longest and top <= sized.top_logprobs
        is_within = is_within and (sized.scores_spans or not has_spans)
        return is_within or not engine_info(self._resolved.engine).sized_at_start

    def _engine_for(self, requests: Sequence[Request]) -> EngineProcess:
        """Return the running engine or, if that is too small, a new one with room to spare."""
        longest, top, has_spans = _size(requests)
        if self._engine:
            if self._fits(requests):
                return self._engine
            sized = self._engine.workload
            longest, top = max(longest, sized.longest), max(top, sized.top_logprobs)
            has_spans = has_spans or sized.scores_spans
            self.close()
        workload = Workload(
            max(2 * longest, 4095),
            _ASSUMED_WORK_S,
            scores_spans=has_spans,
            top_logprobs=max(top, 20),
        )
        self._engine = EngineProcess(self._resolved, workload)
        return self._engine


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

    A prompt is text or a list of messages. `model` is a name in the config, a folder, a Hub id, a
    mapping as in the config, or a transformers or PEFT model in memory.
    Other keywords are keys of a model or of its `sampling`; `seed`,
    `store`, `salt`, `deterministic` or `cache_only`; or `config`, a file to take those from.
    `lazy` gives an iterator, and `force` replaces what is stored. Seeds derive from `ids`.
    """
    opened = Model(model, **settings)
    results = _then_close(opened, opened.generate(prompts, ids=ids, lazy=True, force=force))
    return results if lazy else list(results)


def loglikelihood(
    pairs: Iterable[tuple[Prompt, str]],
    model: ModelSpec,
    *,
    lazy: bool = False,
    force: bool = False,
    **settings: Any,
) -> list[Likelihood] | Iterator[Likelihood]:
    """Return how likely each continuation is after its context, in order.

    Each pair is a context, as text or messages, and the text that follows it, with any space that
    it begins with. The other arguments are those of `generate`, and so is the store.
    """
    opened = Model(model, **settings)
    results = _then_close(opened, opened.loglikelihood(pairs, lazy=True, force=force))
    return results if lazy else list(results)


def _then_close(model: Model, results: Iterable[T]) -> Iterator[T]:
    with model:
        yield from results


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


def _size(requests: Sequence[Request]) -> tuple[int, int, bool]:
    """Return the most tokens and top log-probabilities in any request, and if any scores text."""
    longest = max(len(request.tokens) + request.decoding.max_tokens for request in requests)
    top = max(request.decoding.top_needed for request in requests)
    return longest, top, any(request.decoding.start is not None for request in requests)
