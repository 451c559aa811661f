"""The table of the checkpoints that `select` chose."""

from evalmake.stages.report import numbers
from evalmake.stages.report.captions import CAPTIONS
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.names import checkpoints
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.paper.table import Cell, Table


def selection_table(findings: Findings) -> Table:
    outline, rows = findings.outline, list[list[Cell]]()
    marks = {model: own.mark for model, own in checkpoints(outline.models).items()}
    for each in findings.selections:
        choice, by, score = each.choice, "last step", ""
        if choice.by:
            by = outline.column_label(choice.by)
        if each.metric:
            by += f": {numbers.with_unit(each.metric)}"
            score = numbers.shown(each.value, each.metric, outline.digits)
        chosen = marks.get(each.chosen, each.chosen) if each.chosen else "none"
        count = Entry(f"{len(choice.candidates):,}")
        names = by, outline.label(choice.row), outline.label(choice.run)
        rows.append([*names, chosen, count, Entry(score)])
    header = ["By", "Model", "Run", "Chosen", "Out of", "Score"]
    return Table(header, rows, 3, CAPTIONS["selection"])
