"""Put the page together. Jinja escapes every value, and the page's policy forbids the network."""

import base64
import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from evalmake import __version__
from evalmake.cluster.attempts import read_attempts
from evalmake.stages.report import load_tests, tables
from evalmake.stages.report.captions import all_captions
from evalmake.stages.report.chart import COLOURS
from evalmake.stages.report.charts import all_charts
from evalmake.stages.report.credits import credits
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.outcomes import OUTCOMES
from evalmake.stages.report.page.costs import cost_table, savings
from evalmake.stages.report.page.links import note_link
from evalmake.stages.report.page.overview import column, subject_tables
from evalmake.stages.report.page.samples import pack_samples
from evalmake.stages.report.page.templates import page_templates
from evalmake.stages.report.page.text import visible
from evalmake.stages.report.paper.ablations import ablation_table, sensitivity_table
from evalmake.stages.report.paper.footnotes import row_notes
from evalmake.stages.report.paper.protocols import protocol_table
from evalmake.stages.report.paper.selections import selection_table
from evalmake.stages.report.svg import chart_style
from evalmake.stages.report.warnings import Note, warnings

_FOLDER = Path(__file__).parent
_STYLES = ("base.css", "tables.css", "charts.css", "samples.css", "print.css")
_SCRIPTS = (
    *("tables.js", "dom.js", "data.js", "filters.js", "matching.js"),
    *("texts.js", "cards.js", "status.js", "browser.js"),
)
_SPARE_BYTES = 20_000  # for the browser's form


def report_page(findings: Findings) -> str:
    templates, outline = page_templates(), findings.outline
    body = visible(templates.get_template("results.html.jinja").render(_results(findings)))
    script, style = _joined("scripts", _SCRIPTS), chart_style() + _joined("styles", _STYLES)
    room = outline.max_page_mb * 10**6 - len((body + script + style).encode()) - _SPARE_BYTES
    return templates.get_template("page.html.jinja").render(
        outline=outline,
        body=body,
        packed=pack_samples(findings, room) if outline.max_samples else [],
        outcomes=OUTCOMES,
        colours=COLOURS,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def _results(findings: Findings) -> dict[str, Any]:
    attempts = read_attempts()
    notes: dict[str, list[Note]] = {}
    lacks = [Note("Missing results", c.model, c.task, c.reason) for c in findings.missing]
    for note in (*lacks, *warnings(findings)):
        notes.setdefault(note.topic, []).append(note)
    charts = dict(all_charts(findings))
    del charts["Scores"]  # The opening table draws them itself.
    variant_charts = charts.pop("Variants")  # They stand with their tables.
    return {
        "findings": findings,
        "outline": findings.outline,
        "samples": sum(cell.counts["samples"] for cell in findings.scored),
        "columns": [
            column(findings, task, metric, unit)
            for task, metric, unit in tables.main_columns(findings)
        ],
        "notes": notes,
        "note_link": partial(note_link, findings),
        "protocols": protocol_table(findings),
        "comparisons": tables.comparisons(findings),
        "row_notes": list(row_notes(findings)),
        "selections": selection_table(findings),
        "ablations": ablation_table(findings),
        "sensitivity": sensitivity_table(findings),
        "variant_charts": variant_charts,
        "metrics": tables.metrics(findings),
        "charts": {title: own for title, own in charts.items() if own},
        "captions": all_captions(findings.outline.spread, findings.outline.bold),
        "subjects": list(subject_tables(findings)),
        "load_tests": tables.Table(load_tests.HEADER, load_tests.table_rows(findings)),
        "costs": cost_table(attempts),
        "savings": savings(findings, attempts),
        "credits": _credits_table(findings),
    }


def _credits_table(findings: Findings) -> tables.Table:
    rows = [[c.name, c.kind, c.source, c.license or "not stated"] for c in credits(findings)]
    header = "Name", "Kind", "Source", "Licence"
    return tables.Table(header, rows, 1, "citations.bib has the references.")


def _joined(folder: str, names: Sequence[str]) -> str:
    return "\n".join((_FOLDER / folder / name).read_text(encoding="utf-8") for name in names)
