"""`evalmake.generate` and `evalmake.Model`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from evalmake import token_logprobs
from evalmake.api import asking
from evalmake.api.answering import Answering
from evalmake.api.asking import ModelSpec, Prompt
from evalmake.api.engine_process import EngineProcess
from evalmake.config.experiment import SharedSettings
from evalmake.config.loading import load_shared_settings, validated
from evalmake.config.models import Weights
from evalmake.engines.interface import Workload
from evalmake.engines.registry import engine_info
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.models.description import Description
from evalmake.models.tokenizer import load_tokenizer
from evalmake.render.renderer import Renderer
from evalmake.store.folder import Store
from evalmake.tables import Row, batched

_PROMPTS_AT_ONCE = 256
_SECONDS = 60  # How much work will come is not known. This much picks a quick start.
_SHARED = SharedSettings.model_fields.keys() - {"models"}


@dataclass(frozen=True, slots=True)
class Result:
    """One prompt's answer. With `n` above 1 it is the first sample, and `samples` has them all."""

    text: str
    tokens: list[int]  # empty from a server
    finish_reason: str  # "stop" or "length"
    prompt: str  # as the model saw it
    cached: bool
    logprobs: list[float] | None = None  # of each token, if `logprobs` was set
    samples: tuple["Result", ...] = field(default=(), repr=False)


class Model:
    """A model whose engine starts on the first miss, and stays until `close` or the `with` ends."""

    def __init__(
        self, model: ModelSpec, *, config: str | os.PathLike[str] | None = None, **settings: Any
    ) -> None:
        shared = load_shared_settings([Path(config)] if config else None)
        self._shared, self._settings = _split(shared, settings)
        self._values = asking.model_values(model, shared)
        self._model = asking.with_settings(self._values, self._settings)
        self._description = asking.describe(self._model, self._shared)
        self._tokenizer = cache(lambda: _tokenizer(self._description))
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
        """A result for each prompt, in order. See `evalmake.generate`."""
        if isinstance(prompts, str | Mapping):
            raise ConfigError("`prompts` is a list of prompts. For one, write [prompt]")
        if fixed := sorted(settings.keys() & {*Weights.model_fields, "deterministic"}):
            raise ConfigError(f"give `{fixed[0]}` to evalmake.Model, since it changes the engine")
        shared, own = _split(self._shared, settings)
        if force and shared.cache_only:
            raise ConfigError("`force` generates, and `cache_only` forbids that. Choose one")
        model = asking.with_settings(self._values, self._settings | own)

        @cache
        def renderer(is_text: bool) -> Renderer:
            cell = asking.cell_settings(model, shared, is_text)
            return Renderer(self._description, self._tokenizer(), cell, [])

        def rendered() -> Iterator[list[list[Row]]]:
            for batch in batched(asking.items(prompts, ids), _PROMPTS_AT_ONCE):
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

        def engine_for(rows: list[Row], is_working: bool) -> EngineProcess | None:
            if shared.cache_only:
                prompt = f"{rows[0]['prompt']!r:.80}"
                raise EvalmakeError(f"`cache_only` is set, and {prompt} is not in the store")
            return self._engine_for(rows, is_working)

        self._description.verify()
        answering = Answering(Store(Path(shared.store)), self._description, engine_for, force)
        self._is_busy = True
        try:
            for rows in answering.in_order(batches):
                samples = tuple(map(_result, rows))
                yield replace(samples[0], samples=samples)
        finally:
            self._is_busy = False
            if answering.unanswered:
                self.close()

    def _engine_for(self, rows: list[Row], is_working: bool) -> EngineProcess | None:
        """None if the running one is too small, and cannot be replaced just now."""
        longest = max(row["length"] + row["max_tokens"] for row in rows)
        top = max(row["top"] for row in rows)
        if self._engine:
            sized = self._engine.workload
            fits = longest <= sized.longest and top <= sized.top_logprobs
            if fits or not engine_info(self._description.engine).sized_at_start:
                return self._engine
            if is_working:
                return None
            longest, top = max(longest, sized.longest), max(top, sized.top_logprobs)
            self.close()
        workload = Workload(max(2 * longest, 4095), _SECONDS, top_logprobs=max(top, 20))
        self._engine = EngineProcess(self._description, workload)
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


def _split(
    shared: SharedSettings, settings: Mapping[str, Any]
) -> tuple[SharedSettings, dict[str, Any]]:
    top = {k: os.fspath(v) if k == "store" else v for k, v in settings.items() if k in _SHARED}
    checked = validated(SharedSettings, top, "evalmake.generate")
    changed = shared.model_copy(update={key: getattr(checked, key) for key in top})
    return changed, {key: value for key, value in settings.items() if key not in top}


def _tokenizer(model: Description) -> Any:
    return None if model.served else load_tokenizer(model)


def _result(row: Row) -> Result:
    record = row["record"]
    own = token_logprobs.unpack(record["logprobs"]).own.tolist() if "logprobs" in record else None
    answer = record["text"], record["tokens"], record["finish_reason"]
    return Result(*answer, row["prompt"], row["cached"], own)
