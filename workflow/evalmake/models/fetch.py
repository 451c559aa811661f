"""Download a Hub model into the Hub's cache, so that GPU jobs need no network."""

from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.models import files

_SMALL = ["*.json", "*.txt", "*.model", "*.tiktoken", "*.jinja", "*.py", "README.md"]
# Many repositories hold the same weights in several formats. The first one found is enough.
_WEIGHTS = (
    ["model*.safetensors", "adapter_model.safetensors"],
    ["*.safetensors"],
    ["pytorch_model*.bin", "adapter_model.bin"],
)


def fetch_model(repo: str, commit: str, with_weights: bool) -> Path:
    """Return the folder of the model's files at this commit, downloading what is missing."""
    from huggingface_hub import snapshot_download

    def download(patterns: list[str]) -> Path:
        try:
            ignored = None if any("/" in pattern for pattern in patterns) else ["*/*"]
            return Path(
                snapshot_download(
                    repo, revision=commit, allow_patterns=patterns, ignore_patterns=ignored
                )
            )
        except Exception as error:
            raise EvalmakeError(f"{repo} cannot be fetched from the Hub: {error}") from None

    folder = download(_SMALL)
    indexed = files.indexed_names(folder / "model.safetensors.index.json")
    for patterns in filter(None, [indexed, *_WEIGHTS] if with_weights else []):
        download(patterns)
        if files.matching(folder, *patterns):
            break
    return folder
