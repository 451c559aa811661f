"""Resolve sampling settings, so that no engine's own defaults apply."""

import json
from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.stages.render.chat_format import ChatFormat
from evalmake.store.requests import Decoding


def listed_ends(model: ResolvedModel, tokenizer: Any) -> set[int]:
    """Return the EOS ids that a model's config and its tokenizer name."""
    own = None if tokenizer is None else tokenizer.eos_token_id
    return {*model.eos_ids} if own is None else {*model.eos_ids, own}


def with_model_defaults(sampling: Sampling, model: ResolvedModel) -> Sampling:
    """Fill in what the config leaves out from generation_config.json, if it asks for that."""
    if not sampling.model_defaults:
        return sampling
    defaults = dict(model.model_defaults)
    samples = defaults.pop("do_sample", False)
    defaults["temperature"] = defaults.get("temperature", 1.0) if samples else 0.0
    unset = {key: value for key, value in defaults.items() if getattr(sampling, key) is None}
    sampling = sampling.model_copy(update=unset)
    if conflict := sampling.conflict(model.engine):
        raise EvalmakeError(f"`sampling.{conflict[0]}`, with the model's defaults: {conflict[1]}")
    return sampling


def resolve(sampling: Sampling, model: ResolvedModel, tokenizer: Any, chat: ChatFormat) -> Decoding:
    """Settings in one canonical form: two that decode alike get one key.

    `max_tokens` is 0 where it is to be what each prompt leaves of the context. A served model
    has no `tokenizer`.
    """
    bias = sorted((id_, float(v)) for id_, v in (sampling.logit_bias or {}).items() if v)
    vocabulary = model.vocabulary or len(tokenizer or ())
    if bias and 0 < vocabulary <= bias[-1][0]:
        raise EvalmakeError(
            f"`sampling.logit_bias` names token {bias[-1][0]}, but the ids end at {vocabulary - 1}"
        )
    eos_ids, stop = listed_ends(model, tokenizer), set(sampling.stop or ())
    if isinstance(chat.unlisted_end, int):
        eos_ids.add(chat.unlisted_end)
    elif chat.unlisted_end:
        stop.add(chat.unlisted_end)
    added = tokenizer.added_tokens_decoder.values() if chat.tags and tokenizer is not None else ()
    has_special_tags = any(t.special and t.content in "".join(chat.tags or ()) for t in added)
    random = bool(sampling.temperature)
    structured = sampling.structured_outputs
    return Decoding(
        max_tokens=sampling.max_tokens or 0,
        min_tokens=sampling.min_tokens or 0,
        eos_ids=tuple(sorted(eos_ids)),
        stop=tuple(sorted(stop)),
        temperature=float(sampling.temperature or 0),
        top_p=float(sampling.top_p or 1) if random else 1.0,
        top_k=max(sampling.top_k or 0, 0) if random else 0,
        min_p=float(sampling.min_p or 0) if random else 0.0,
        repetition_penalty=float(sampling.repetition_penalty or 1),
        presence_penalty=float(sampling.presence_penalty or 0),
        frequency_penalty=float(sampling.frequency_penalty or 0),
        logit_bias=tuple(bias),
        # Tags that are special tokens would vanish from the text, and the reasoning be graded.
        keep_special_tokens=sampling.keep_special_tokens or has_special_tags,
        structured_outputs=json.dumps(structured.for_vllm()) if structured else None,
        reasoning_tags=chat.tags if stop else None,
        beams=sampling.beams,
        early_stopping=bool(sampling.early_stopping),
        length_penalty=1.0 if sampling.length_penalty is None else float(sampling.length_penalty),
        logprobs=sampling.logprobs,
        retry_empty=sampling.retry_empty if random else 0,
    )
