"""A sweep over the revisions of a model on the Hub."""

from pathlib import Path

from evalmake.config.models import Model
from evalmake.data.pins import Pins, is_pattern
from evalmake.errors import EvalmakeError
from evalmake.models.locate import label_of, step_order


def expand_revisions(name: str, model: Model, pins: Pins) -> dict[str, Model]:
    """Return a model for each revision that `revision` lists or matches, by name, in step order."""
    asked, repo = model.revision, model.path or ""
    if not asked or (isinstance(asked, str) and not is_pattern(asked)):
        return {name: model}
    if is_pattern(repo) or Path(repo).exists():
        raise EvalmakeError(f"{repo} is not on the Hub, so it has no revisions. Remove `revision`")
    revisions: set[str] = set()
    for each in [asked] if isinstance(asked, str) else asked:
        revisions.update(pins.get("model", repo, each).matches if is_pattern(each) else [each])
    found = {
        f"{name}@{label_of(revision)}": model.model_copy(update={"revision": revision})
        for revision in sorted(revisions, key=step_order)
    }
    if len(found) < len(revisions):
        raise EvalmakeError(f"two revisions of {repo} would get one name. Make them two models")
    return found
