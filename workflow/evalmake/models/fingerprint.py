"""Identify a model by the content of its files."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalmake.config.models import Weights
from evalmake.engines.registry import advise_engine, counted_options, engine_info
from evalmake.errors import EvalmakeError
from evalmake.models import files
from evalmake.models.adapter import Adapter
from evalmake.models.architecture import Architecture
from evalmake.models.contents import Folders, content_parts, prompting_digest
from evalmake.models.gpus import choose_gpus, loaded_bytes
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tensors import read_shapes
from evalmake.system.digests import digest

_SAMPLING = ("do_sample", "temperature", "top_p", "top_k", "min_p", "repetition_penalty")


def choose_folders(weights: Path, adapter: Path | None, tokenizers: list[Path]) -> Folders:
    """Use the first of the candidates that has a tokenizer."""
    for folder in tokenizers:
        if files.has_tokenizer(folder) or (folder / "tokenizer_config.json").exists():
            return Folders(str(weights), str(folder), str(adapter) if adapter else None)
    raise EvalmakeError(f"there is no tokenizer in {tokenizers[-1]}. Set `tokenizer` or `base`")


def fingerprint(
    model: Weights,
    folders: Folders,
    deterministic: bool,
    gpu_memory_gb: float | None = None,
    absent: Mapping[str, str] | None = None,
) -> ResolvedModel:
    """Hash a model's files, and resolve all that an engine would otherwise decide by itself.

    `absent` has the digests of weights and adapter, for an export that was packed without them.
    """
    given = absent or ({"weights": "dummy"} if model.dummy_weights else {})
    signature = folders.signature()
    weights, engine = Path(folders.weights), model.engine_name
    declared = engine_info(engine)
    if files.is_adapter(weights):
        raise EvalmakeError(f"its base, {weights}, is an adapter too. Set `base` to a full model")
    for part, folder in (("weights", folders.weights), ("adapter", folders.adapter)):
        if folder and part not in given:
            files.check_whole(Path(folder))
    architecture = Architecture(weights, model.options)
    architecture.check_code(model.trust_remote_code)
    encoder_decoder = bool(architecture.config.get("is_encoder_decoder"))
    if encoder_decoder and not declared.runs_encoder_decoders:
        advice = advise_engine(lambda other: other.runs_encoder_decoders)
        raise EvalmakeError(f"it is an encoder-decoder model. {advice}")
    dtype = architecture.dtype(model.dtype, declared.default_dtype)
    context = architecture.context(declared.fixes_rope_at_start)
    packed = bool(architecture.config.get("quantization_config"))
    adapter = Adapter(Path(folders.adapter)) if folders.adapter else None
    is_merged = bool(adapter and not declared.runs_peft and _needs_peft(adapter, packed))
    if adapter and is_merged:
        _check_mergeable(adapter, packed)
    owns_base = is_merged or bool(adapter and adapter.changes_base)
    settings = {
        "engine": engine,
        "dtype": dtype,
        "quantization": model.quantization,
        "deterministic": deterministic,
        "options": counted_options(engine, model.options, deterministic),
        "long_rope": declared.fixes_rope_at_start and 0 < architecture.short_rope_context < context,
        # An engine's own LoRA would have ignored these, and stored other answers.
        "merged_for": sorted(adapter.features) if adapter and is_merged else None,
    }
    contents = content_parts(folders, model.trust_remote_code, given)
    stored = [] if given else files.weight_files(weights)
    shapes = read_shapes(stored)
    parameters = sum(map(math.prod, shapes.values())) if shapes else architecture.rough_parameters
    stored_bytes = sum(path.stat().st_size for path in stored) or 2 * parameters
    vocabulary = architecture.number("vocab_size")
    layout = [shapes, adapter.shapes] if adapter and owns_base else shapes
    size = loaded_bytes(parameters, stored_bytes, dtype, packed)
    generation = _generation_config(folders)
    eos = generation.get("eos_token_id", architecture.config.get("eos_token_id"))
    resolved = ResolvedModel(
        parts=contents | {name: value for name, value in settings.items() if value},
        folders=folders,
        signature=signature,
        engine=engine,
        dtype=dtype,
        quantization=model.quantization,
        deterministic=deterministic,
        trust_remote_code=model.trust_remote_code,
        dummy_weights=model.dummy_weights,
        encoder_decoder=encoder_decoder,
        gpus=choose_gpus(model.gpus, architecture, engine, size, gpu_memory_gb),
        options=model.options,
        context=context,
        vocabulary=adapter.vocabulary(vocabulary) if adapter else vocabulary,
        eos_ids=[id_ for id_ in (eos if isinstance(eos, list) else [eos]) if id_ is not None],
        model_defaults={name: generation[name] for name in _SAMPLING if name in generation},
        prompting=prompting_digest(Path(folders.tokenizer)),
        parameters=parameters,
        weight_bytes=stored_bytes,
        tensors=digest(layout) if shapes and not (packed or model.quantization) else None,
        lora_rank=adapter.rank if adapter and not owns_base else 0,
        adapter_owns_base=owns_base,
        multimodal=architecture.multimodal,
        recurrent=architecture.recurrent,
        cache_bytes_in_layer=architecture.cache_bytes_in_layer,
        short_rope_context=architecture.short_rope_context,
    )
    resolved.check_unchanged(signature)
    return resolved


def _needs_peft(adapter: Adapter, is_quantized: bool) -> bool:
    """Return whether an engine's own LoRA will not do. A layer that it skips is always noticed."""
    return not adapter.is_plain or (adapter.adapts_joined_attention and not is_quantized)


def _check_mergeable(adapter: Adapter, is_quantized: bool) -> None:
    """Raise unless an adapter that the engine cannot apply can be merged into its base."""
    obstacles = {
        "its base is quantized": is_quantized,
        "it has `layer_replication`": "layer_replication" in adapter.features,
    }
    for obstacle in filter(obstacles.get, obstacles):
        raise EvalmakeError(
            f"this engine cannot apply its adapter, and that cannot be merged, since {obstacle}. "
            + advise_engine(lambda other: other.runs_peft)
        )


def _generation_config(folders: Folders) -> dict[str, Any]:
    for folder in filter(None, [folders.adapter, folders.weights]):
        if (path := Path(folder) / "generation_config.json").exists():
            return {key: value for key, value in files.read_json(path).items() if value is not None}
    return {}
