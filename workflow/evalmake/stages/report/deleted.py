"""What the report says of checkpoints that have been deleted."""

from collections import defaultdict

from evalmake.errors import some
from evalmake.stages.report.findings import Findings

_MOST_NAMED = 20


def is_deleted(findings: Findings, model: str) -> bool:
    return model in findings.models and findings.models[model].is_deleted()


def deleted_notes(findings: Findings) -> list[str]:
    """Return a sentence on those that have scores, and one on each set of unavailable cells."""
    scored = dict.fromkeys(cell.model for cell in findings.scored)
    notes = []
    if kept := [model for model in scored if is_deleted(findings, model)]:
        notes.append(f"{some(kept, _MOST_NAMED)}: deleted. The scores are from stored answers")
    tasks, models = defaultdict(list), defaultdict(list)
    for cell in findings.unavailable:
        tasks[cell.model].append(cell.task)
    for model, own in tasks.items():
        models[some(own, _MOST_NAMED)].append(model)
    return notes + [
        f"{some(alike, _MOST_NAMED)}: unavailable on {own}. "
        "The weights were deleted before these answers were generated"
        for own, alike in models.items()
    ]
