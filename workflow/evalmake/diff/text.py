"""A comparison of two runs, as text for a terminal and as JSON."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from evalmake.diff.cells import CellDiff, ScoreChange
from evalmake.diff.runs import Cell, RunDiff
from evalmake.errors import some
from evalmake.stages.report.numbers import as_fraction, p_value
from evalmake.stats.paired import ALPHA
from evalmake.system.terminal import text_table

_SCORES = (
    *("model", "task", "metric", "before", "after", "difference", "95% interval"),
    *("p", "Holm p", "n", "up", "down", ""),
)
_FLIPS = ("id", "score", "answer", "target", "question")
_FLIPS_SHOWN, _CELLS_SHOWN = 3, 8  # by default: items in each direction, and cells with such items
_DIGITS = 1  # of a percentage


def diff_text(found: RunDiff, most_flips: int | None) -> str:
    """`most_flips` is how many items to list for each cell and direction. None lists a few."""
    every = [*found.unchanged, *((cell.model, cell.task) for cell in found.changed)]
    sections = [f"Before: {found.before}\nAfter:  {found.after}"]
    if changes := _grouped(found.changed, every, lambda cell: cell.changes):
        sections.append(_listed("What changed:", [*changes, *_prompt_examples(found.changed)]))
    if rows := [_score_row(cell, score) for cell in found.changed for score in cell.scores]:
        title = f"On the items in both runs, with Holm's correction over {found.tests:,} test(s):"
        sections.append(f"{title}\n{text_table(_SCORES, rows)}")
    sections += _flip_sections(found.changed, most_flips)
    apart = _grouped(found.changed, every, lambda cell: cell.notes)
    for side, cells in (("before", found.only_before), ("after", found.only_after)):
        if cells:
            apart.append(f"{_named(cells, [*cells, *every])}: only in the run {side}")
    if not every:
        apart.append("To pair other names, use --model BEFORE=AFTER or --task BEFORE=AFTER")
    for title, lines in (("Not compared:", apart), ("Note:", found.notes)):
        if lines:
            sections.append(_listed(title, lines))
    if found.unchanged:
        count = f"{len(found.unchanged):,} of {len(every):,} cell(s)"
        sections.append(f"Nothing changed in {count}.")
    return "\n\n".join(sections)


def diff_json(found: RunDiff) -> dict[str, Any]:
    def score(each: ScoreChange) -> dict[str, Any]:
        gap = each.difference
        figures: dict[str, float | None] = {"before": each.before, "after": each.after}
        figures |= {"diff": gap.diff, "ci_low": gap.low, "ci_high": gap.high, "p": gap.p}
        known = {k: v if v is not None and math.isfinite(v) else None for k, v in figures.items()}
        flips = None if each.flips is None else [asdict(flip) for flip in each.flips]
        rest = {"p_adjusted": each.p_adjusted, "test": gap.test, "n": each.n, "flips": flips}
        return {"metric": each.metric.name} | known | rest

    changed = [
        {name: getattr(cell, name) for name in ("model", "task", "changes", "notes")}
        | {"scores": list(map(score, cell.scores))}
        for cell in found.changed
    ]
    names = ("before", "after", "unchanged", "only_before", "only_after", "notes")
    return {name: getattr(found, name) for name in names} | {"changed": changed}


def _listed(title: str, lines: Sequence[str]) -> str:
    return "\n  ".join([title, *lines])


def _grouped(
    cells: Sequence[CellDiff], every: Sequence[Cell], lines_of: Callable[[CellDiff], list[str]]
) -> list[str]:
    """Return each distinct line once, after the cells that it is true of."""
    having: dict[str, list[Cell]] = {}
    for cell in cells:
        for line in lines_of(cell):
            having.setdefault(line, []).append((cell.model, cell.task))
    return [f"{_named(own, every)}: {line}" for line, own in having.items()]


def _named(cells: Sequence[Cell], every: Sequence[Cell]) -> str:
    """Name some cells briefly: by their models or their tasks, if those have no other cells."""
    if len(cells) == len(every) > 1:
        return "every cell"
    whole = []
    for at in (0, 1):
        names = dict.fromkeys(cell[at] for cell in cells)
        if len(cells) == sum(cell[at] in names for cell in every) > len(names):
            whole.append(list(names))
    shortest = min(whole, key=len) if whole else [" on ".join(cell) for cell in cells]
    return some(shortest, 4)


def _prompt_examples(cells: Sequence[CellDiff]) -> Iterator[str]:
    """Yield how the first prompt changed, for one cell of each of the first few tasks."""
    examples = {cell.task: cell for cell in reversed(cells) if cell.prompt_example}
    for cell in list(reversed(examples.values()))[:_CELLS_SHOWN]:
        yield f"The first prompt of {cell.model} on {cell.task}:"
        yield from (f"  {line}" for line in cell.prompt_example)


def _score_row(cell: CellDiff, score: ScoreChange) -> list[object]:
    metric, gap = score.metric, score.difference
    values = (as_fraction(value, metric, _DIGITS) for value in (score.before, score.after))
    diff, low, high = (as_fraction(x, metric, _DIGITS, "+") for x in (gap.diff, gap.low, gap.high))
    up = sum(flip.after > flip.before for flip in score.flips or ())
    moved = ("", "") if score.flips is None else (up, len(score.flips) - up)
    return [
        *(cell.model, cell.task, metric.name, *values, diff),
        "unknown" if gap.low is None else f"{low} to {high}",
        *(p_value(gap.p), p_value(score.p_adjusted), score.n, *moved, _verdict(score)),
    ]


def _verdict(score: ScoreChange) -> str:
    if score.p_adjusted is None or score.p_adjusted >= ALPHA:
        return ""
    has_risen = score.difference.diff > 0
    if score.metric.higher_is_better is None:
        return "higher" if has_risen else "lower"
    return "better" if has_risen == score.metric.higher_is_better else "worse"


def _flip_sections(cells: Sequence[CellDiff], most: int | None) -> Iterator[str]:
    flipped = [(cell, cell.scores[0]) for cell in cells if cell.scores and cell.scores[0].flips]
    shown = flipped[:_CELLS_SHOWN] if most is None else flipped if most else []
    is_cut = len(shown) < len(flipped)
    for cell, score in shown:
        flips, count = score.flips or [], most or _FLIPS_SHOWN
        down = [flip for flip in flips if flip.after < flip.before][:count]
        up = [flip for flip in flips if flip.after > flip.before][:count]
        rows = [
            (
                *(flip.id, f"{flip.before:.3g} -> {flip.after:.3g}"),
                f"{flip.answer_before} -> {flip.answer_after}".strip().removeprefix("->"),
                *(flip.target, flip.question),
            )
            for flip in down + up
        ]
        is_cut |= len(rows) < len(flips)
        title = f"{cell.model} on {cell.task}: {len(rows):,} of {len(flips):,} item(s) that flipped"
        yield _listed(f"{title}, by {score.metric.name}", text_table(_FLIPS, rows).split("\n"))
    if is_cut and most != 0:
        yield "--flips N lists more items, and --json all of them."
