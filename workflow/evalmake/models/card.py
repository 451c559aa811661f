"""What a model's card, its README.md, says of it."""

from pathlib import Path


def card_license(folder: Path) -> str | None:
    """Return the licence that the card states. A missing or damaged card states none."""
    card = folder / "README.md"
    try:
        if b"license" not in card.read_bytes():  # Most checkpoints are spared the slow import.
            return None
        from huggingface_hub.repocard import metadata_load

        metadata = metadata_load(card) or {}
    except Exception:
        return None
    stated = metadata.get("license_name") or metadata.get("license") or []
    return ", ".join(map(str, stated if isinstance(stated, list) else [stated])) or None
