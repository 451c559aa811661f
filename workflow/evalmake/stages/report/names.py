"""What a model's name says: its training run and step, and the row that it shares with seeds."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from evalmake.errors import ConfigError

# How the names of rows end that hold one checkpoint of each run, at whatever step.
SELECTED_ROW, LAST_ROW = "@selected", "@last"
_STEP = re.compile(
    r"(?:checkpoint|ckpt|step|iter(?:ation)?|epoch)s?[-_=]?([0-9]+)|^([0-9]+)$", re.I
)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    run: str
    mark: str  # the part of its name that tells it from the run's others
    step: int | None  # None for one such as `checkpoint-final`


def training_step(name: str) -> tuple[str, int] | None:
    """Return a checkpoint's run and step, or None: `sft@checkpoint-500` gives (sft, 500)."""
    if not (parts := _around_step(name)):
        return None
    before, step, after = parts
    return _run(before, after), int(step[1] or step[2])


def checkpoints(names: Iterable[str]) -> dict[str, Checkpoint]:
    """Return the names that have a step, and those that differ from one of these only there."""
    numbered = {name: _around_step(name) for name in names}
    frames = dict.fromkeys((parts[0], parts[2]) for parts in numbered.values() if parts)
    longest_first = sorted(frames, key=lambda frame: -len("".join(frame)))
    found: dict[str, Checkpoint] = {}
    for name, parts in numbered.items():
        for before, after in longest_first if not name.endswith(SELECTED_ROW) else ():
            is_past_step = not parts or len(before) > len(parts[0])
            if is_past_step and name.startswith(before) and name.endswith(after):
                mark = name.removeprefix(before).removesuffix(after)
                found.setdefault(name, Checkpoint(_run(before, after), mark, None))
        if parts:
            before, step, after = parts
            found.setdefault(
                name, Checkpoint(_run(before, after), step[0], int(step[1] or step[2]))
            )
    return found


def table_rows(groups: Mapping[str, str | None]) -> dict[str, list[str]]:
    """Return the tables' rows, each with its models. `groups` has every model's `group`, if any."""
    rows: dict[str, list[str]] = {}
    marks = {name: each.mark for name, each in checkpoints(groups).items()}
    for model, group in groups.items():
        runs = {name.partition("@")[0] for name, own in groups.items() if own == group}
        label = marks.get(model) or (model.partition("@")[2] if len(runs) > 1 else "")
        row = "@".join(filter(None, [group, label])) if group else model
        rows.setdefault(row, []).append(model)
    for row, models in rows.items():
        if row in groups and models != [row]:
            raise ConfigError(f"`group: {row}` is also the name of a model. Rename one of them")
    return {row: rows[row] for row in _in_step_order(list(rows))}


def _around_step(name: str) -> tuple[str, re.Match[str], str] | None:
    """Return the text before a name's step, the step, and the text after it.

    Of several, the last is the step, since in `epochs3-checkpoint-500` the first names the run.
    """
    sweep, at, label = name.partition("@")
    if name.endswith(SELECTED_ROW) or not (steps := list(_STEP.finditer(label))):
        return None
    return sweep + at + label[: steps[-1].start()], steps[-1], label[steps[-1].end() :]


def _run(before: str, after: str) -> str:
    sweep, _, label = before.partition("@")
    rest = (label + after).strip("-_ ")
    return f"{sweep}@{rest}" if rest else sweep


def _in_step_order(rows: list[str]) -> list[str]:
    """Return the rows with each run's in the order of their steps, and unnumbered ones last."""
    found, runs = checkpoints(rows), dict[str, list[str]]()
    for row in sorted(found, key=lambda row: (found[row].step is None, found[row].step or 0)):
        runs.setdefault(found[row].run, []).append(row)
    return [runs[found[row].run].pop(0) if row in found else row for row in rows]
