"""What a model's name says: its training step, and the row that it shares with other seeds."""

import re
from collections.abc import Mapping

from evalmake.errors import ConfigError

_STEP = re.compile(
    r"(?:checkpoint|ckpt|step|iter(?:ation)?|epoch)s?[-_=]?([0-9]+)|^([0-9]+)$", re.I
)


def training_step(name: str) -> tuple[str, int] | None:
    """Return a checkpoint's run and step, or None: `sft@checkpoint-500` gives (sft, 500)."""
    run, _, label = name.partition("@")
    if not (step := _STEP.search(label)):
        return None
    rest = (label[: step.start()] + label[step.end() :]).strip("-_ ")
    return f"{run}@{rest}" if rest else run, int(step[1] or step[2])


def table_rows(groups: Mapping[str, str | None]) -> dict[str, list[str]]:
    """Return the tables' rows, each with its models. `groups` has every model's `group`, if any."""
    rows: dict[str, list[str]] = {}
    for model, group in groups.items():
        runs = {name.partition("@")[0] for name, own in groups.items() if own == group}
        row = _seeds_row(model, group, len(runs) > 1) if group else model
        rows.setdefault(row, []).append(model)
    for row, models in rows.items():
        if row in groups and models != [row]:
            raise ConfigError(f"`group: {row}` is also the name of a model. Rename one of them")
    return rows


def _seeds_row(model: str, group: str, several_runs: bool) -> str:
    """Return the row of a model in a group: one for each step, or one for the whole group."""
    label = model.partition("@")[2]
    if step := _STEP.search(label):
        return f"{group}@{step[0]}"
    return f"{group}@{label}" if label and several_runs else group
