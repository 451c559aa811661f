"""The tables for a paper, before they are set in any format."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalmake.stages.report import numbers
from evalmake.stages.report.captions import CAPTIONS
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.summary import summary_rows

MISSING = Entry("missing")
NOT_RUN = Entry("not run")  # The model's `tasks` leave it out.
Cell = str | Entry


@dataclass(frozen=True, slots=True)
class Table:
    """A table in no format yet. Its `leading` columns hold text, and the others hold entries."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    leading: int = 1
    caption: str = ""
    units: Sequence[str] = ()  # a second line for the header


def score_cell(findings: Findings, row: str, task: str, metric: str) -> Entry:
    key = row, task, metric
    if key in findings.scores:
        return numbers.score_entry(
            findings.scores[key], findings.outline.digits, key in findings.bold
        )
    if (row, task) in findings.counts:
        return Entry(numbers.UNKNOWN)
    seeds = findings.outline.seeds(row)
    if any(cell.task == task and cell.model in seeds for cell in findings.missing):
        return MISSING
    return NOT_RUN


def main_columns(findings: Findings) -> list[tuple[str, str, str]]:
    """Return each column's task, metric and heading. A task that failed everywhere keeps one."""
    columns = []
    for task in findings.outline.tasks:
        own = [(task, m.name, numbers.with_unit(m)) for at, m in findings.columns if at == task]
        failed = any(cell.task == task for cell in findings.missing)
        columns += [(task, "", "")] if failed and not own else own
    return columns


def results(findings: Findings) -> Table:
    outline, columns = findings.outline, main_columns(findings)
    rows: list[list[Cell]] = [
        [outline.row_label(row), *(score_cell(findings, row, task, m) for task, m, _ in columns)]
        for row in outline.rows
    ]
    header = ["Model", *(outline.label(task) for task, _, _ in columns)]
    return Table(header, rows, 1, CAPTIONS["results"], ["", *(unit for _, _, unit in columns)])


def correction(findings: Findings) -> str:
    """Return the words that say how many tests the main table's p-values allow for."""
    size = findings.families["main"]
    return f"Holm's correction over {size:,} comparison{'' if size == 1 else 's'}"


def comparisons(findings: Findings) -> Table:
    outline, digits = findings.outline, findings.outline.digits
    rows: list[list[Cell]] = [
        [
            outline.label(task),
            numbers.with_unit(metric),
            outline.row_label(row),
            numbers.difference_entry(found, digits),
            Entry(numbers.p_value(found.difference.p)),
            Entry(numbers.p_value(found.p_adjusted)),
            Entry(numbers.shown(found.difference.detectable, metric, digits)),
        ]
        for task, metric in findings.columns
        for row in outline.rows
        if (found := findings.comparisons.get((row, task, metric.name)))
    ]
    baseline = outline.row_label(outline.baseline)
    caption = f"{CAPTIONS['comparisons']} The baseline is {baseline}."
    caption += f" Holm p is after {correction(findings)}."
    if others := findings.families["other"]:
        caption += f" Other metrics, in comparisons.csv, are a family of their own, of {others:,}."
    header = ["Task", "Metric", "Model", "Difference", "p", "Holm p", "Detectable"]
    return Table(header, rows, 3, caption)


def metrics(findings: Findings) -> Table:
    outline = findings.outline
    rows: list[list[Cell]] = []
    for row in summary_rows(findings):
        model, task = row["model"], row["task"]
        score = findings.scores[model, task, row["metric"]]
        label = outline.row_label(model) if model in outline.rows else outline.label(model)
        counts = (Entry(str(row[name])) for name in ("n", "truncated", "unparsed"))
        entry = numbers.score_entry(score, outline.digits)
        rows.append([label, outline.label(task), numbers.with_unit(score.metric), entry, *counts])
    for cell in findings.missing:
        names = outline.label(cell.model), outline.label(cell.task)
        rows.append([*names, "", MISSING, *[Entry("")] * 3])
    header = ["Model", "Task", "Metric", "Score", "Items", "Truncated", "Unparsed"]
    return Table(header, rows, 3, CAPTIONS["metrics"])


BUILDERS = {"results": results, "comparisons": comparisons, "metrics": metrics}
