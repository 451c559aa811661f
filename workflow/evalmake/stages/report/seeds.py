"""Find the models that have the same weights or the same seed, and the steps that lack seeds."""

from collections.abc import Iterator, Sequence

from evalmake.errors import some
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.names import LAST_ROW, SELECTED_ROW
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.sweeps import named_seeds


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


def same_seed_notes(outline: Outline) -> Iterator[str]:
    """Yield a sentence for each group in which one seed has several runs, as in a whole grid."""
    found: dict[str, list[str]] = {}
    for row in outline.every_row:
        holders: dict[tuple[int, ...], list[str]] = {}
        for model in outline.seeds(row):
            if seed := named_seeds(model):
                holders.setdefault(seed, []).append(model)
        for models in (models for models in holders.values() if models[1:]):
            found.setdefault(row.partition("@")[0], models)
    for group, models in found.items():
        yield (
            f"{group} averages {some(models)} as if they differed only in their seed, but their "
            "names give the same one. Give each setting a `group` of its own"
        )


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
