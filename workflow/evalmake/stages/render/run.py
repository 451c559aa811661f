"""Write the requests of one model for one task."""

import hashlib
import json
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from evalmake.config.lock import check_locked
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.stages.render.renderer import Renderer
from evalmake.stages.render.settings import CellSettings
from evalmake.stages.render.spec import LIGHT, Rendered, RenderSpec
from evalmake.stages.workspace import Workspace
from evalmake.store.request_table import write_requests
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.plugins import editable_modules
from evalmake.system.tables import Row, batched, read_table_rows

_ITEMS_AT_ONCE = 512
# The last tokenizer, by the content of its files. The checkpoints of a sweep share one.
_loaded: dict[tuple[str, str], Any] = {}


def run(spec: RenderSpec, work: Workspace) -> Rendered:
    arrow_without_pandas()
    found = work.read(spec.model)
    model, settings = found.model, spec.settings
    shots, tokenizer = work.read(spec.items).shots, _tokenizer(found.for_prompts())
    renderer, hasher = Renderer(model, tokenizer, settings, shots), hashlib.sha256()

    def rows() -> Iterator[Row]:
        for batch in batched(read_table_rows(spec.items.table), _ITEMS_AT_ONCE):
            for row in renderer.rows(batch):
                hasher.update(row["key"])
                yield row

    rendered = Rendered(
        requests=write_requests(work.table, rows()),
        requests_digest=hasher.hexdigest(),
        identity=model.identity,
        parts=model.parts,
        n=renderer.n,
        seed=settings.seed,
        salt=settings.salt,
        kind=settings.kind,
        context=model.context,
        mode=renderer.mode,
        decoding=json.loads(renderer.decoding.to_json())
        | (renderer.openings.protocol if renderer.openings else {}),
        has_chat_template=bool(tokenizer and tokenizer.chat_template),
        chat_format=renderer.chat_format,
        doubts=renderer.doubts.found,
        framing=_framing(settings, renderer.mode),
    )
    if spec.locked:  # The model and the data are as locked, so a setting or a library may not be.
        check_locked(spec.locked.decoding, rendered.decoding)
        if spec.locked.requests:
            part = "prompts or seeds"
            check_locked({part: spec.locked.requests}, {part: rendered.requests_digest})
    work.hand_on([work.table])
    work.note(rendered.doubts)
    if settings.plugin:
        work.watch(editable_modules())
    return rendered


def _framing(settings: CellSettings, mode: str) -> dict[str, Any]:
    framing = {} if settings.system is None else {"system": settings.system}
    args = None if mode == "completion" else settings.chat_template_args
    return framing | ({"chat_template_args": args} if args else {})


def _tokenizer(model: ResolvedModel) -> Any:
    if model.served:
        return None
    if (key := (model.prompting, model.parts["config"])) not in _loaded:
        if not model.trust_remote_code:
            import_module(LIGHT)
        _loaded.clear()
        _loaded[key] = load_tokenizer(model)
    return _loaded[key]
