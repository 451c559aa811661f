"""Which files of a model's folder count. Optimizer states, logs and READMEs do not."""

import json
import zipfile
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.models.tensors import read_header
from evalmake.models.trainers import check_not_sharded

ADAPTER_CONFIG = "adapter_config.json"
VOCABULARIES = ("tokenizer.json", "tekken.json", "vocab.*", "merges.txt", "*.model", "*.tiktoken")
TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
QUANTIZATION = ("quant*config.json", "hf_quant_config.json")
_TRAINING_STATE = ("optimizer*", "scheduler*", "scaler*", "rng_state*", "training_args*", ".*")


def matching(folder: Path, *patterns: str) -> list[Path]:
    """Return the files directly in the folder that match any pattern."""
    names = sorted(path.name for path in folder.iterdir() if path.is_file())
    return [folder / name for name in names if any(fnmatch(name, p) for p in patterns)]


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise EvalmakeError(f"{path.parent} has no {path.name}") from None
    except ValueError as error:
        raise EvalmakeError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise EvalmakeError(f"{path} does not hold a JSON object")
    return value


def is_adapter(folder: Path) -> bool:
    """Return whether a folder holds an adapter. torchtune's `.pt` beside merged weights is none."""
    names = {path.name for path in matching(folder, ADAPTER_CONFIG, "adapter_model.*")}
    if names == {"adapter_model.pt"}:
        return not matching(folder, "*.index.json")
    return bool(names)


def unmerged_adapter(folder: Path) -> Path | None:
    """Return the adapter that verl's merger left inside the base that it belongs to, if it did.

    That one names no base. An adapter that does is a copy, kept beside weights that include it.
    """
    config = folder / "lora_adapter" / ADAPTER_CONFIG
    if config.exists() and not read_json(config).get("base_model_name_or_path"):
        return config.parent if weight_files(folder) and not is_adapter(folder) else None
    return None


def has_tokenizer(folder: Path) -> bool:
    return bool(matching(folder, *VOCABULARIES))


def weight_files(folder: Path) -> list[Path]:
    """Return every file that an engine might take tensors from. Both prefer safetensors.

    An index says which files those are. Mistral's `consolidated*` files repeat the same weights.
    """
    if is_adapter(folder):
        return matching(folder, "adapter_model.safetensors") or matching(
            folder, "adapter_model.bin"
        )
    ignored = set(matching(folder, *_TRAINING_STATE))
    for pattern in ("*.safetensors", "pytorch_model*.bin", "*.bin", "*.pt"):
        if found := [path for path in matching(folder, pattern) if path not in ignored]:
            single = "model.safetensors" if pattern == "*.safetensors" else "pytorch_model.bin"
            if named := indexed_names(folder / f"{single}.index.json"):
                # transformers would take a single file in preference to the index.
                return [folder / n for n in sorted({*named, single}) if (folder / n).is_file()]
            return [path for path in found if not is_mistral_format(path)] or found
    return []


def indexed_names(index: Path) -> list[str]:
    """Return the files that an index names. There are none if it is absent or damaged."""
    try:
        return sorted(set(read_json(index).get("weight_map", {}).values()))
    except EvalmakeError:
        return []


def is_mistral_format(weights: Path) -> bool:
    return weights.name.startswith("consolidated")


def weight_index(folder: Path) -> list[Path]:
    """Return the file that says which tensor is in which part, if the weights come in parts."""
    if is_adapter(folder):  # An index there is of merged weights, which torchtune saves too.
        return []
    suffixes = {path.suffix for path in weight_files(folder)}
    return matching(folder, *(f"*model{suffix}.index.json" for suffix in suffixes))


def tokenizer_files(folder: Path) -> list[Path]:
    own = matching(folder, *VOCABULARIES, *TOKENIZER_SETTINGS, "chat_template.*")
    return own + sorted(folder.glob("additional_chat_templates/*"))


def counted_files(folder: Path) -> list[Path]:
    """Return every file that a result can depend on."""
    configs = ("config.json", "generation_config.json", "params.json", ADAPTER_CONFIG)
    small = matching(folder, *configs, *QUANTIZATION, "*.py")
    return [*small, *weight_index(folder), *weight_files(folder), *tokenizer_files(folder)]


def check_whole(folder: Path) -> None:
    """Raise, saying what is lacking, if a checkpoint is damaged or still being written."""
    check_not_sharded(folder)
    read_json(folder / (ADAPTER_CONFIG if is_adapter(folder) else "config.json"))
    weights = weight_files(folder)
    if not weights:
        raise EvalmakeError(f"{folder} has no weights (*.safetensors or *.bin)")
    indexes = weight_index(folder)
    if not indexes and any("-of-" in path.name for path in weights):
        raise EvalmakeError(f"{folder} has weights in parts, but no index of them")
    for index in indexes:
        for name in sorted(set(read_json(index).get("weight_map", {}).values())):
            if folder / name not in weights:
                raise EvalmakeError(f"{folder} lacks {name}, which its index names")
    for path in weights:
        if path.suffix == ".safetensors":
            read_header(path)
        elif _is_cut_archive(path):
            raise EvalmakeError(f"{path} is cut short")
    for path in matching(folder, "tokenizer.json", *TOKENIZER_SETTINGS):
        if not path.read_bytes().rstrip().endswith(b"}"):
            raise EvalmakeError(f"{path} is cut short")
    if matching(folder, "tokenizer_config.json") and not has_tokenizer(folder):
        settings = read_json(folder / "tokenizer_config.json")
        if "auto_map" not in settings and "ByT5" not in settings.get("tokenizer_class", ""):
            raise EvalmakeError(f"{folder} has a tokenizer's settings, but not its vocabulary")


def _is_cut_archive(path: Path) -> bool:
    with path.open("rb") as file:
        magic = file.read(2)
    return len(magic) < 2 or (magic == b"PK" and not zipfile.is_zipfile(path))
