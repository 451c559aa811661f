"""The tables that every report has: the scores, their comparisons, and every metric."""

from evalmake.stages.report import numbers
from evalmake.stages.report.captions import CAPTIONS, holm_words, results_caption
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.paper.footnotes import footnotes
from evalmake.stages.report.paper.table import Cell as Cell
from evalmake.stages.report.paper.table import Table as Table
from evalmake.stages.report.summary import summary_rows

MISSING = Entry("missing")
UNAVAILABLE = Entry("unavailable")  # The checkpoint was deleted.
NOT_RUN = Entry("not run")  # The model's `tasks` leave it out.
VALIDATION = Entry("validation")  # The row's checkpoints were chosen on it.


def score_cell(
    findings: Findings, row: str, task: str, metric: str, may_be_bold: bool = True
) -> Entry:
    outline, key = findings.outline, (row, task, metric)
    if key in findings.scores:
        is_bold = may_be_bold and key in findings.bold
        return numbers.score_entry(findings.scores[key], outline.digits, is_bold, outline.spread)
    if (row, task) in findings.counts:
        return Entry(numbers.UNKNOWN)
    tasks, seeds = outline.averages.get(task, [task]), outline.seeds(row)
    if set(tasks) & set(outline.validation_tasks(row)):
        return VALIDATION
    is_unchosen = any(each.choice.row == row and not each.chosen for each in findings.selections)
    if is_unchosen or any(c.task in tasks and c.model in seeds for c in findings.missing):
        return MISSING
    if any(cell.task in tasks and cell.model in seeds for cell in findings.unavailable):
        return UNAVAILABLE
    return Entry(numbers.UNKNOWN) if task in outline.averages else NOT_RUN


def main_columns(findings: Findings) -> list[tuple[str, str, str]]:
    """Return each column's task, metric and heading. A task that failed everywhere keeps one."""
    outline, columns = findings.outline, []
    for task in (*outline.tasks, *outline.averages):
        own = [(task, m.name, numbers.with_unit(m)) for at, m in findings.columns if at == task]
        failed = any(cell.task == task for cell in (*findings.missing, *findings.unavailable))
        columns += (
            [(task, "", "")] if failed and not own and task not in outline.side_tasks else own
        )
    return columns


def results(findings: Findings) -> Table:
    outline, columns = findings.outline, main_columns(findings)
    rows: list[list[Cell]] = [
        [outline.row_label(row), *(score_cell(findings, row, task, m) for task, m, _ in columns)]
        for row in outline.rows
    ]
    tasks, units = [task for task, _, _ in columns], [unit for _, _, unit in columns]
    header = ["Model", *map(outline.column_label, tasks)]
    caption = results_caption(outline.spread, outline.bold)
    return Table(header, rows, 1, caption, ["", *units], footnotes(findings, tasks))


def correction(findings: Findings) -> str:
    """Return the words that say how many tests the main table's p-values allow for."""
    return holm_words(findings.families["main"])


def comparisons(findings: Findings) -> Table:
    outline, digits = findings.outline, findings.outline.digits
    rows: list[list[Cell]] = [
        [
            outline.column_label(task),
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
        caption += f" The others in comparisons.csv are a family of their own, of {others:,}."
    header = ["Task", "Metric", "Model", "Difference", "p", "Holm p", "Detectable"]
    return Table(header, rows, 3, caption)


def metrics(findings: Findings) -> Table:
    outline = findings.outline
    rows: list[list[Cell]] = []
    shown = {name for row, seeds in outline.rows.items() for name in (row, *seeds)}
    for row in (row for row in summary_rows(findings) if row["model"] in shown):
        model, task = row["model"], row["task"]
        score = findings.scores[model, task, row["metric"]]
        label = outline.row_label(model) if model in outline.every_row else outline.label(model)
        counts = (Entry(str(row[name])) for name in ("n", "truncated", "unparsed"))
        entry = numbers.score_entry(score, outline.digits)
        names = label, outline.task_label(task), numbers.with_unit(score.metric)
        rows.append([*names, entry, *counts])
    for cell in findings.missing:
        names = outline.label(cell.model), outline.task_label(cell.task), ""
        rows.append([*names, MISSING, *[Entry("")] * 3])
    header = ["Model", "Task", "Metric", "Score", "Items", "Truncated", "Unparsed"]
    return Table(header, rows, 3, CAPTIONS["metrics"])
