"""Write the requests of one model for one task."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evalmake.models.resolved import ResolvedModel
from evalmake.receipts import Receipt
from evalmake.stages.render.renderer import Renderer
from evalmake.stages.render.settings import CellSettings
from evalmake.store.request_table import REQUESTS
from evalmake.system.tables import Row, batched, read_table_rows, write_rows

_ITEMS_AT_ONCE = 512


def render_cell(
    model: ResolvedModel,
    tokenizer: Any,
    settings: CellSettings,
    items: Path,
    shots: Sequence[Sequence[str]],
    output: Path,
) -> Receipt:
    """Write the requests, and return what a report or an explanation needs to know of them."""
    renderer, hasher = Renderer(model, tokenizer, settings, shots), hashlib.sha256()

    def rows() -> Iterator[Row]:
        for batch in batched(read_table_rows(items), _ITEMS_AT_ONCE):
            for row in renderer.rows(batch):
                hasher.update(row["key"])
                yield row

    return {
        "requests": write_rows(output, REQUESTS, rows()),
        "requests_digest": hasher.hexdigest(),
        "identity": model.identity,
        "parts": model.parts,
        "n": renderer.n,
        "seed": settings.seed,
        "salt": settings.salt,
        "kind": settings.kind,
        "context": model.context,
        "mode": renderer.mode,
        "decoding": json.loads(renderer.decoding.to_json()),
        "has_chat_template": bool(tokenizer and tokenizer.chat_template),
    }
