"""Links into the sample browser. `filters.js` reads them."""

from urllib.parse import urlencode

from evalmake.stages.report.findings import Findings
from evalmake.stages.report.outcomes import OUTCOMES
from evalmake.stages.report.page.survey import browsed_metrics
from evalmake.stages.report.warnings import Note


def samples_link(findings: Findings, row: str, task: str, **filters: str) -> str:
    """Return the address of the samples of a model, or of a row of seeds."""
    if not findings.outline.max_samples:
        return "#samples"
    return f"#samples?{urlencode({'task': task, 'model': row} | filters)}"


def note_link(findings: Findings, note: Note) -> str:
    """Return the address of the samples that a note counts, or nothing if there is none."""
    scorer, colon, outcome = note.count.rpartition(":")
    if not (note.model and note.task and outcome in OUTCOMES):
        return ""
    filters = {"outcome": outcome}
    for metric in reversed(browsed_metrics(findings, note.task)):
        if metric and metric.scorer == scorer + colon:
            filters["metric"] = metric.name
    return samples_link(findings, note.model, note.task, **filters)
