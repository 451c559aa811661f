"""Find the models that have the same weights, and the steps that lack some seeds."""

from collections.abc import Iterator, Sequence

from evalmake.errors import some
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.names import LAST_ROW, SELECTED_ROW
from evalmake.stages.report.outline import Outline


def same_weights(outline: Outline, scored: Sequence[Scored]) -> list[list[str]]:
    """Return each set of models whose weights are identical, in the config's order."""
    digests = {}
    for cell in scored:
        parts = cell.collected.parts
        if parts.get("weights") not in (None, "dummy"):
            digests[cell.model] = parts["weights"], parts.get("adapter")
    holders: dict[tuple[str, str | None], list[str]] = {}
    for model in outline.models:
        if model in digests:
            holders.setdefault(digests[model], []).append(model)
    return [models for models in holders.values() if len(models) > 1]


def repeated_seeds(outline: Outline, scored: Sequence[Scored]) -> list[str]:
    """Return the models whose weights an earlier model of their row has, as a link's are."""
    # A row of last or selected checkpoints comes after its models' own rows.
    rows = {model: row for row, models in reversed(outline.every_row.items()) for model in models}
    return [
        model
        for models in same_weights(outline, scored)
        for at, model in enumerate(models)
        if rows[model] in {rows[earlier] for earlier in models[:at]}
    ]


def identical_weights_notes(outline: Outline, scored: Sequence[Scored]) -> Iterator[str]:
    for models in same_weights(outline, scored):
        text = f"{some(models, 10)} have identical weights"
        if repeated := [model for model in models if model in outline.repeated]:
            text += f". Not counted as a separate seed: {some(repeated, 10)}"
        yield text


def fewer_seeds_notes(outline: Outline) -> Iterator[str]:
    """Yield a sentence for each step of a group that has fewer seeds than another step."""
    rows = [row for row in outline.every_row if not row.endswith((SELECTED_ROW, LAST_ROW))]
    counts = {row: len(outline.seeds(row)) for row in rows if row not in outline.models}
    most: dict[str, int] = {}
    for row, count in counts.items():
        group = row.partition("@")[0]
        most[group] = max(count, most.get(group, 0))
    for row, count in counts.items():
        if count < (usual := most[row.partition("@")[0]]):
            yield (
                f"{row} has fewer seeds than other steps: {count} of {usual} "
                f"({some(outline.seeds(row))})"
            )
