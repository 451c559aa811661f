"""Turn items into one model's requests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from json import loads
from pkgutil import resolve_name
from typing import Any

import numpy as np

from evalmake.config.sampling import Sampling
from evalmake.engines.registry import engine_info
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.stages.render import drafts
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.render.chat_format import USUAL_TAGS, ChatFormat
from evalmake.stages.render.decoding import listed_ends, resolve, with_model_defaults
from evalmake.stages.render.doubts import Doubts
from evalmake.stages.render.encoder import Encoder, ServerEncoder
from evalmake.stages.render.openings import Openings
from evalmake.stages.render.prompts import Prompter
from evalmake.stages.render.settings import CellSettings
from evalmake.stages.render.stated import StatedDrafts
from evalmake.stages.render.template_probe import find_chat_format
from evalmake.store.keys import packed, request_key, sample_seed, tokens_digest
from evalmake.store.request_table import prefix_order
from evalmake.store.requests import Decoding
from evalmake.system.tables import Row
from evalmake.system.templates import Template
from evalmake.tasks.requests import Asked, Requests


class Renderer:
    """`shots` has the prompt and the answer of each worked example that an item may name."""

    def __init__(
        self,
        model: ResolvedModel,
        tokenizer: Any,
        settings: CellSettings,
        shots: Sequence[Sequence[str]],
    ) -> None:
        self._model, self._identity, self._settings = model, model.identity, settings
        self.mode = "completion" if settings.kind == "perplexity" else settings.mode or "completion"
        is_stated = bool(settings.source.info.kind)
        system = None if is_stated else settings.system
        self._system = None if system is None else Template("system", system)
        encoder = _encoder(model, tokenizer, settings, self.mode)
        self.chat_format = _chat_format(model, encoder, settings)
        self.doubts = Doubts(model, self.chat_format if is_stated else ChatFormat())
        if is_stated:  # Its library's protocol is followed, so nothing is added to it.
            self.chat_format = ChatFormat(self.chat_format.tags, self.chat_format.skips_reasoning)
        self._tags = self.chat_format.tags or USUAL_TAGS
        if settings.kind == "likelihood":
            encoder.before_answer = self.chat_format.before_answer
        self._prompter = Prompter(
            encoder,
            Arrangement(
                self.mode,
                settings.shots_as_turns,
                settings.separator,
                settings.delimiter,
                one_space=settings.kind == "likelihood" and not settings.keep_spaces,
            ),
            shots,
            str(settings.truncate),
            model.context,
            strip_end=settings.kind != "generate",
            longest=settings.max_prompt_tokens,
            shares_context=not model.encoder_decoder,
        )
        self._requests: Requests = resolve_name(settings.source.info.requests)(
            settings.source.options, self.mode, settings.seed, shots, settings.examples
        )
        self.n, self.decoding = 1, Decoding()
        self.openings: Openings | None = None
        self._stated = self._stated_drafts(tokenizer) if is_stated else None
        if settings.kind == "generate" and not is_stated:
            sampling = with_model_defaults(settings.sampling, model)
            sampling = self._requests.sampling(sampling, tokenizer)
            self.n, self.decoding = sampling.n, self._resolve(sampling, tokenizer)
            if settings.source.info.converses:
                decode = partial(self._resolve, tokenizer=tokenizer)
                given = model, settings, self._prompter, self._tags, sampling
                self.openings = Openings(*given, decode)

    def _resolve(self, sampling: Sampling, tokenizer: Any) -> Decoding:
        decoding = resolve(sampling, self._model, tokenizer, self._expected_format())
        return replace(decoding, chat=self._model.served and self.mode != "completion")

    def _stated_drafts(self, tokenizer: Any) -> StatedDrafts:
        model, settings = self._model, self._settings
        asked = Asked(
            model,
            tokenizer,
            self._prompter.encoder.text,
            settings.system,
            with_model_defaults(settings.sampling, model),
            model.context - engine_info(model.engine).spare_positions,
            settings.max_prompt_tokens,
        )
        return StatedDrafts(
            self._requests, asked, lambda s: self._resolve(s, tokenizer), self._tags
        )

    def _expected_format(self) -> ChatFormat:
        """Return the format, without tags that only a chat with reasoning would bring out."""
        found = self.chat_format
        reasons = self.mode != "completion" and not found.skips_reasoning
        if reasons or self._settings.reasoning or found.tags == USUAL_TAGS:
            return found
        return replace(found, tags=None)

    def rows(self, items: Sequence[Row]) -> Iterator[Row]:
        """Rows of `request_table.REQUESTS`, in the order of the items."""
        if self._system:
            items = [i | {"system": self._system.text(loads(i["fields"]))} for i in items]
        items = list(self._requests.prompts(items, self.n))
        if self.openings:
            items = [self.openings.with_scenario(item) for item in items]
        for item, parts in zip(items, self._drafts(items), strict=True):
            for place, draft in enumerate(parts):
                part = place if draft.part is None else draft.part
                self._check_vocabulary(item, draft)
                self.doubts.check(draft)
                row: Row = _shared_columns(draft) | {"id": item["id"], "part": part}
                for sample, seed in self._samples(item, draft):
                    hashed = self._identity, row["tokens_digest"], draft.decoding, seed
                    key = request_key(self._settings.salt, *hashed)
                    own = row | {"sample": sample, "seed": seed, "key": key.encode()}
                    yield self.openings.row(item, own) if self.openings else own
        if self._stated and self._stated.first:
            self.n, self.decoding = self._stated.first

    def _samples(self, item: Row, draft: drafts.Draft) -> list[tuple[int, int | None]]:
        """Return each sample's number and seed. An item that is one `trial` brings its own."""
        if not draft.decoding.temperature:
            return [(0, None)]
        if "trial" in item:
            return [item["trial"]]
        numbers, name = range(draft.n or self.n), item.get("seeded_as") or item["id"]
        return [(n, sample_seed(self._settings.seed, name, n)) for n in numbers]

    def _drafts(self, items: Sequence[Row]) -> Iterator[list[drafts.Draft]]:
        settings, prompter = self._settings, self._prompter
        if self._stated:
            return self._stated.drafts(items)
        if self.openings:
            return self.openings.drafts(items)
        if settings.kind == "generate":
            return drafts.generations(items, prompter, self.decoding, self._tags)
        spare = engine_info(self._model.engine).spare_positions
        if settings.kind == "likelihood":
            return drafts.likelihoods(items, prompter, settings.letters, spare, self._tags)
        widest = self._model.context - spare - 1
        if (settings.window or 0) > widest:
            raise EvalmakeError(f"`window` is {settings.window}, but at most {widest} fits here")
        return drafts.windows(items, prompter.encoder, settings.window or widest)

    def _check_vocabulary(self, item: Row, draft: drafts.Draft) -> None:
        if 0 < self._model.vocabulary <= (unknown := max(draft.tokens)):
            raise EvalmakeError(
                f"item {item['id']} has token {unknown}, but the model knows only "
                f"{self._model.vocabulary:,}. Is `tokenizer` the model's own?"
            )


def _encoder(model: ResolvedModel, tokenizer: Any, settings: CellSettings, mode: str) -> Encoder:
    if model.encoder_decoder and settings.kind == "perplexity":
        raise EvalmakeError("perplexity is not defined for an encoder-decoder model")
    if not model.served:
        template = settings.chat_template, settings.chat_template_args
        return Encoder(tokenizer, mode, *template, model.encoder_decoder)
    if settings.kind != "generate":
        raise EvalmakeError(f"the {settings.kind} scorer needs the weights, not a server")
    for key in ("chat_template", "chat_template_args", "max_prompt_tokens"):
        if getattr(settings, key):
            raise EvalmakeError(
                f"the task's `{key}` needs a tokenizer, and a served model has none. Remove it, "
                "or ask the server for the same through `options.extra_body`"
            )
    return ServerEncoder(mode)


def _chat_format(model: ResolvedModel, encoder: Encoder, settings: CellSettings) -> ChatFormat:
    given = settings.reasoning
    if model.served:
        return ChatFormat((given.open, given.close) if given else None)
    found = find_chat_format(encoder, listed_ends(model, encoder.tokenizer), given)
    return found if encoder.chat else ChatFormat(found.tags)


def _shared_columns(draft: drafts.Draft) -> Row:
    tokens, start = packed(draft.tokens), draft.decoding.start
    return {
        "prompt": draft.prompt.text,
        "prompt_truncated": draft.prompt.truncated,
        "tokens": np.frombuffer(tokens, "<i4"),
        "tokens_digest": tokens_digest(tokens),
        "decoding": draft.decoding.to_json(),
        "length": len(draft.tokens),
        "max_tokens": draft.decoding.max_tokens,
        "span": len(draft.tokens) - (start or len(draft.tokens)) > 1,
        "top": draft.decoding.top_needed,
        # By the context alone, so that the choices of one question stay together.
        "order": prefix_order(tokens[: start and 4 * start]),
    }
