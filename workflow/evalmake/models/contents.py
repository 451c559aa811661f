"""Digests of what a model's files hold, leaving out what cannot change an output."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalmake.models import files
from evalmake.system.digests import digest
from evalmake.system.file_hashes import hash_files, signature

_CONFIG_NOTES = {"_name_or_path", "transformers_version"}
_ADAPTER_NOTES = {"base_model_name_or_path", "revision", "peft_version", "inference_mode"}


@dataclass(frozen=True, slots=True)
class Folders:
    """Where one model's files are, on this file system."""

    weights: str
    tokenizer: str
    adapter: str | None = None

    def signature(self) -> str:
        folders = dict.fromkeys(filter(None, [self.weights, self.adapter, self.tokenizer]))
        return signature(path for folder in folders for path in files.counted_files(Path(folder)))


def content_parts(folders: Folders, remote_code: bool, given: Mapping[str, str]) -> dict[str, str]:
    """Return digests of the weights, config and tokenizer, and of any adapter and code.

    `given` stands in for the weights and the adapter where their files are not to be read.
    """
    weights, tokenizer = Path(folders.weights), Path(folders.tokenizer)
    settings = files.matching(weights, "config.json", "params.json", *files.QUANTIZATION)
    parts = {
        "weights": given.get("weights") or _weights(weights),
        "config": digest({p.name: _without(files.read_json(p), _CONFIG_NOTES) for p in settings}),
        "tokenizer": _tokenizer(tokenizer),
    }
    if "adapter" in given:
        parts["adapter"] = given["adapter"]
    elif folders.adapter:
        parts["adapter"] = _adapter(Path(folders.adapter))
    if remote_code and any(code := [files.matching(f, "*.py") for f in (weights, tokenizer)]):
        parts["code"] = digest([named_hashes(paths) for paths in code])
    return parts


def own_digests(folder: Path) -> dict[str, str]:
    """Return the part of an identity that a checkpoint's own tensors decide."""
    if files.is_adapter(folder):
        return {"adapter": _adapter(folder)}
    return {"weights": _weights(folder)}


def prompting_digest(tokenizer: Path) -> str:
    """Return a digest of the files that turn text into ids, the chat template among them."""
    return digest(named_hashes(files.tokenizer_files(tokenizer)))


def named_hashes(paths: list[Path]) -> dict[str, str]:
    return {path.name: value for path, value in hash_files(paths).items()}


def _weights(folder: Path) -> str:
    maps = [files.read_json(index).get("weight_map") for index in files.weight_index(folder)]
    return digest(named_hashes(files.weight_files(folder)), maps)


def _adapter(folder: Path) -> str:
    config = files.read_json(folder / files.ADAPTER_CONFIG)
    # PEFT writes its sets of module names in a different order each time.
    for name in ("target_modules", "exclude_modules", "modules_to_save"):
        if isinstance(config.get(name), list):
            config[name] = sorted(config[name])
    return digest(_weights(folder), _without(config, _ADAPTER_NOTES))


def _without(value: Any, names: set[str]) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without(item, names) for key, item in value.items() if key not in names}


def _tokenizer(folder: Path) -> str:
    """Return a digest of what turns ids into text. The other direction shows in the ids."""
    settings: dict[str, Any] = {}
    for path in files.matching(folder, *files.TOKENIZER_SETTINGS):
        settings |= files.read_json(path)
    declared = settings.get("added_tokens_decoder") or {}
    added = {(int(id_), t["content"], t.get("special")) for id_, t in declared.items()}
    if (folder / "tokenizer.json").exists():
        whole = files.read_json(folder / "tokenizer.json")
        vocabulary = [whole.get("model", {}).get("vocab"), whole.get("decoder")]
        added |= {(t["id"], t["content"], t.get("special")) for t in whole.get("added_tokens", [])}
    else:
        vocabulary = [
            named_hashes(files.matching(folder, *files.VOCABULARIES, "added_tokens.json"))
        ]
    # Naming a token as padding, say, makes it special, so that it is left out of the text.
    special = {content for _, content, is_special in added if is_special}
    for name, value in settings.items():
        if name.endswith(("_token", "_special_tokens")) and not isinstance(value, bool | None):
            many = value.values() if isinstance(value, dict) and "content" not in value else value
            for token in [value] if name.endswith("_token") else many:
                special.add(token["content"] if isinstance(token, dict) else token)
    return digest(vocabulary, sorted({token[:2] for token in added}), sorted(special))
