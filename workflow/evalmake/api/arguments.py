"""Turn a caller's model, settings and prompts into what the workflow would make of them."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from evalmake.api.in_memory import is_in_memory
from evalmake.config.experiment import SharedSettings, prompt_settings, template_file
from evalmake.config.loading import validated
from evalmake.config.models import Model
from evalmake.config.sampling import Sampling
from evalmake.config.tasks import Task
from evalmake.data.pins import Pins
from evalmake.errors import ConfigError, suggest
from evalmake.models.fetch import fetch_model
from evalmake.models.fingerprint import choose_folders, fingerprint
from evalmake.models.locate import Place, locate
from evalmake.models.resolved import ResolvedModel
from evalmake.models.revisions import expand_revisions
from evalmake.models.served import describe_served
from evalmake.models.sweeps.checkpoints import checkpoints_of, deleted_checkpoint, is_sweep
from evalmake.scorers.registry import Kind
from evalmake.stages.render.settings import CellSettings
from evalmake.system.digests import digest
from evalmake.system.tables import Row

Prompt = str | Sequence[Mapping[str, str]]
ModelSpec = Any  # a name, a path, a mapping as in the config, or a model in memory
_ENDED: Any = object()


def model_values(model: ModelSpec, shared: SharedSettings) -> dict[str, Any]:
    """Return a model as the config would give it, from a name, a path or a mapping."""
    if isinstance(model, Mapping):
        return dict(model)
    if is_in_memory(model):
        return {"path": model}
    if not isinstance(model, str | os.PathLike):
        raise ConfigError(f"a model is a name, a path, a mapping or a model, but got {model!r:.80}")
    name = os.fspath(model)
    entry = name if name in shared.models else name.rpartition("@")[0]
    if not (named := shared.models.get(entry)):
        return {"path": name}
    values = named.model_dump(mode="json", exclude_unset=True)
    members = _members(entry, named)
    if name in members:
        return values | members[name]
    if entry in members:
        raise ConfigError(f"'{entry}' has no checkpoints to choose from. Write '{entry}'")
    raise ConfigError(f"name one checkpoint of {entry}. {suggest(name, members)}")


def _members(entry: str, model: Model) -> dict[str, dict[str, Any]]:
    """Return the names that an entry of `models` stands for, with the keys that single each out."""
    if model.served or not model.path:
        return {entry: {}}
    if not is_sweep(model.path):
        revisions = expand_revisions(entry, model, Pins())
        return {name: {"revision": one.revision} for name, one in revisions.items()}
    return {
        name: {"path": checkpoint.path if checkpoint.is_stand_in else checkpoint.folder}
        for name, checkpoint in checkpoints_of(entry, model.path, lambda _: None).items()
        if checkpoint
    }


def with_settings(values: Mapping[str, Any], settings: Mapping[str, Any]) -> Model:
    """Return the model with keywords applied: each is a key of a model, or of its `sampling`."""
    plain = json.loads(json.dumps(settings, default=os.fspath))  # Tuples become lists.
    own = {key: plain.pop(key) for key in list(plain) if key in Model.model_fields}
    sampling = {**values.get("sampling", {}), **own.pop("sampling", {}), **plain}
    model = validated(Model, {**values, **own, "sampling": sampling}, "evalmake.generate")
    if model.responses:
        raise ConfigError("a model with `responses` cannot generate")
    if conflict := Sampling().overridden_by(model.sampling).conflict(model.engine_name):
        raise ConfigError(": ".join(conflict))
    return model


def describe(model: Model, shared: SharedSettings) -> tuple[ResolvedModel, bool]:
    """Download a model if need be, and return its fingerprint and whether it has been deleted."""
    if model.served:
        return describe_served(model), False

    def folder(place: Place) -> Path:
        if not place.commit:
            return Path(place.path).absolute()
        return fetch_model(place.path, place.commit, place.with_weights and not model.dummy_weights)

    gone = deleted_checkpoint(model.path or "")
    found = locate(model, gone.folder if gone else model.path or "", shared.models, Pins())
    adapter = folder(found.adapter) if found.adapter else None
    folders = choose_folders(folder(found.weights), adapter, [*map(folder, found.tokenizers)])
    absent = gone.known.digests if gone else None
    resolved = fingerprint(model, folders, shared.deterministic, shared.gpu_memory_gb, absent)
    return resolved, bool(gone)


def cell_settings(model: Model, shared: SharedSettings, is_text: bool, kind: Kind) -> CellSettings:
    """Return the settings that the model would have on a task that sets nothing but the mode."""
    task = Task.model_construct(mode="completion" if is_text else "chat")
    settings = dict(prompt_settings(model, task))
    if file := template_file(model.chat_template):
        settings["chat_template"] = Path(file).read_text(encoding="utf-8")
    if kind == "likelihood":  # A continuation is scored as it is written.
        settings |= {"delimiter": "", "keep_spaces": True}
    return CellSettings(
        **settings, kind=kind, system=model.system, seed=shared.seed, salt=shared.salt
    )


def items(prompts: Iterable[Prompt], ids: Iterable[object] | None) -> Iterator[Row]:
    """Yield prompts as items. Without `ids`, each has the id of a row with it as the only field."""
    repeats: Counter[str] = Counter()
    for number, (prompt, given) in enumerate(zip_longest(prompts, ids or (), fillvalue=_ENDED)):
        if ids is not None and (prompt is _ENDED or given is _ENDED):
            raise ConfigError("there must be as many `ids` as prompts")
        messages = _messages(prompt, number)
        name = str(given)
        if ids is None:
            name = digest([prompt if isinstance(prompt, str) else messages])[:16]
            repeats[name] += 1
            if repeats[name] > 1:
                name += f"-{repeats[name]}"
        blank: Row = {"fields": "{}", "system": None, "prefix": None, "shots": [], "choices": []}
        text = json.dumps(messages, ensure_ascii=False)
        yield blank | {"id": name, "messages": text, "is_text": isinstance(prompt, str)}


def pair_items(pairs: Iterable[tuple[Prompt, str]]) -> Iterator[Row]:
    """Yield pairs of a context and a continuation as items, each with one choice."""
    for number, pair in enumerate(pairs):
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[1], str)):
            raise ConfigError(f"pair {number} must be a context and a text, but is {pair!r:.80}")
        (item,) = items([pair[0]], [number])
        yield item | {"choices": [pair[1]], "continuation": None}


def _messages(prompt: Any, number: int) -> list[dict[str, str]]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    turns = list(prompt) if isinstance(prompt, Iterable) else []
    if not turns or not all(
        isinstance(turn, Mapping) and all(isinstance(turn.get(k), str) for k in ("role", "content"))
        for turn in turns
    ):
        raise ConfigError(
            f"prompt {number} must be text, or a list of messages that each have a `role` and a "
            f"`content`, but is {prompt!r:.80}"
        )
    return [dict(turn) for turn in turns]
