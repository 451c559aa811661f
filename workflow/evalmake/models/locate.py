"""From a model's `path` to its checkpoints, and the places that each one's files are in."""

import glob
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from evalmake.config.models import Model
from evalmake.data.pins import Pins, is_pattern
from evalmake.errors import EvalmakeError, suggest
from evalmake.models import files
from evalmake.models.trainers import check_not_sharded, model_folder, run_folder

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True, slots=True)
class Place:
    """A folder, or a Hub repository at a commit."""

    path: str
    commit: str | None = None
    with_weights: bool = True

    @property
    def download(self) -> str:
        """Return the name of the job that fetches it."""
        name = f"{self.path.replace('/', '--')}@{(self.commit or '')[:12]}"
        return name if self.with_weights else f"{name}-tokenizer"


@dataclass(frozen=True, slots=True)
class Located:
    """The places that one checkpoint's weights, adapter and tokenizer come from."""

    weights: Place
    adapter: Place | None
    tokenizers: tuple[Place, ...]  # the first that has one is used

    @property
    def places(self) -> list[Place]:
        return [self.weights, *filter(None, [self.adapter]), *self.tokenizers]


def expand_sweep(
    name: str, path: str, notice: Callable[[str], None], unchecked: Collection[str] = ()
) -> dict[str, str]:
    """Return the whole checkpoints that a glob matches, by name, in step order.

    The folders in `unchecked` are among them, whatever they hold, and even if they are gone.
    """
    if not _WILDCARD.search(path) or Path(path).is_dir():
        return {name: path}
    first = next(i for i, part in enumerate(Path(path).parts) if _WILDCARD.search(part))
    last = max(i for i, part in enumerate(Path(path).parts) if _WILDCARD.search(part))
    found: dict[str, str] = {}
    why = ""
    for folder in sorted(set(map(Path, [*glob.glob(path), *unchecked])), key=step_order):  # noqa: PTH207
        if folder.is_file():
            continue
        label = label_of("-".join(folder.parts[first : last + 1]))
        try:
            if str(folder) not in unchecked:
                files.check_whole(model_folder(folder))
        except (EvalmakeError, OSError) as error:
            why = f": {error}"
            notice(f"{name}@{label} is skipped, since it is half-written or damaged: {error}")
            continue
        if found.setdefault(f"{name}@{label}", str(folder)) != str(folder):
            raise EvalmakeError(f"two folders that {path} matches would be called {name}@{label}")
    if not found:
        raise EvalmakeError(f"no whole checkpoint matches {path}{why}")
    return found


def label_of(checkpoint: str) -> str:
    """Return what follows the @ in a checkpoint's name, which must suit a file too."""
    return re.sub(r"[^\w .+=,()-]", "_", checkpoint)


def step_order(folder: Path | str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", str(folder))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def locate(model: Model, path: str, models: Mapping[str, Model], pins: Pins) -> Located:
    """Find one checkpoint's weights, adapter and tokenizer. `base` may name one of `models`."""
    own = _place(path, _one_revision(model), pins)
    if own.commit:
        pin = pins.get("model", path, _one_revision(model))
        named, revision = pin.base, pin.base_revision
        is_adapter, lacks_tokenizer = bool(named), bool(model.base)
    else:
        if inner := files.unmerged_adapter(Path(own.path)):
            own = Place(str(inner))
        path = own.path
        if not model.dummy_weights:
            check_not_sharded(Path(path))
        is_adapter, lacks_tokenizer = (
            files.is_adapter(Path(path)),
            not files.has_tokenizer(Path(path)),
        )
        config = files.read_json(
            Path(path) / (files.ADAPTER_CONFIG if is_adapter else "config.json")
        )
        named = config.get("base_model_name_or_path" if is_adapter else "_name_or_path")
        revision = config.get("revision") if is_adapter else None
        if files.unmerged_adapter(Path(path).parent) == Path(path):
            named = str(Path(path).parent)
    if model.base:
        other = models.get(model.base)
        named, revision = (other.path, _one_revision(other)) if other else (model.base, None)

    if lacks_tokenizer and not (is_adapter or named) and (run := run_folder(Path(path))):
        named = str(run) if files.has_tokenizer(run) else None

    base = None
    if is_adapter or (lacks_tokenizer and not model.tokenizer):
        lack = "is a LoRA adapter" if is_adapter else "has no tokenizer"
        advice = "Set `base`" + ("" if is_adapter else " or `tokenizer`")
        if not named:
            raise EvalmakeError(f"{path} {lack}, and does not name its base model. {advice}")
        try:
            base = _place(named, model.base_revision or revision, pins, with_weights=is_adapter)
        except EvalmakeError as error:
            raise EvalmakeError(
                f"{path} {lack}, and its base is not found: {error}. {advice}"
            ) from None
    tokenizers = (own, base) if base else (own,)
    if model.tokenizer:
        tokenizers = (_place(model.tokenizer, model.tokenizer_revision, pins, with_weights=False),)
    if is_adapter and base:
        return Located(base, own, tokenizers)
    return Located(own, None, tokenizers)


def _one_revision(model: Model) -> str | None:
    if isinstance(model.revision, list) or is_pattern(model.revision or ""):
        raise EvalmakeError(f"one checkpoint of {model.path} is needed here. Name one `revision`")
    return model.revision


def _place(path: str, revision: str | None, pins: Pins, with_weights: bool = True) -> Place:
    folder = Path(path)
    if folder.is_dir():
        inner = model_folder(folder)
        return Place(path if inner == folder else str(inner))
    if folder.is_file():
        raise EvalmakeError(f"{path} is a file. Name the folder that holds config.json")
    near = [p.name for p in folder.parent.glob("[!.]*") if p.is_dir()] if "/" in path else []
    absent = f"there is no folder {path}" + (f" ({suggest(folder.name, near)})" if near else "")
    if not _HUB_ID.fullmatch(path):
        raise EvalmakeError(absent)
    try:
        return Place(path, pins.get("model", path, revision).commit, with_weights)
    except EvalmakeError as error:
        raise EvalmakeError(f"{absent}, and as a Hub id: {error}") from None
