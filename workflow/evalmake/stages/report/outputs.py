"""Write every file of the report but the figures, whether the run finished or not."""

from dataclasses import asdict

from evalmake.stages.report import summary, tables
from evalmake.stages.report.credits import LICENSE_COLUMNS, bibliography, credits
from evalmake.stages.report.csv_files import write_csv
from evalmake.stages.report.every_eval_ever import write_every_eval_ever
from evalmake.stages.report.files import ReportFiles, table_names
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.latex.floats import as_latex
from evalmake.stages.report.page.document import report_page
from evalmake.stages.report.paper.ablations import ablation_table, sensitivity_table
from evalmake.stages.report.paper.protocols import protocol_table
from evalmake.stages.report.paper.selections import selection_table
from evalmake.stages.report.protocol import PROTOCOL_COLUMNS
from evalmake.stages.report.text import report_text
from evalmake.stages.report.typeset import as_csv, as_markdown
from evalmake.stages.report.usage import write_usage
from evalmake.system.atomic import write_text

_BUILDERS = {
    "results": tables.results,
    "comparisons": tables.comparisons,
    "metrics": tables.metrics,
    "protocol": protocol_table,
    "ablations": ablation_table,
    "sensitivity": sensitivity_table,
    "selection": selection_table,
}


def write_report(findings: Findings) -> None:
    files = ReportFiles(findings.layout.results)
    write_usage(files.usage)
    write_csv(files.groups, summary.GROUP_COLUMNS, summary.group_rows(findings))
    write_csv(files.comparisons, summary.COMPARISON_COLUMNS, summary.comparison_rows(findings))
    write_csv(files.protocol, PROTOCOL_COLUMNS, (cell.protocol.row() for cell in findings.scored))
    write_csv(files.ablations, summary.ABLATION_COLUMNS, summary.ablation_rows(findings))
    write_csv(files.selection, summary.SELECTION_COLUMNS, summary.selection_rows(findings))
    write_csv(files.budgets, summary.BUDGET_COLUMNS, summary.budget_rows(findings))
    outline = findings.outline
    for name in table_names(outline):
        table, label = _BUILDERS[name](findings), f"tab:{name}-{outline.name}"
        write_text(files.table(name, "tex"), as_latex(table, label, outline.table_width_pt))
        write_text(files.table(name, "md"), as_markdown(table))
        write_text(files.table(name, "csv"), as_csv(table))
    used = list(credits(findings))
    write_text(files.citations, bibliography(used))
    write_csv(files.licenses, LICENSE_COLUMNS, map(asdict, used))
    write_every_eval_ever(files.every_eval_ever, findings)
    write_text(files.page, report_page(findings))
    write_text(files.text, report_text(findings))
    write_csv(files.summary, summary.summary_columns(findings), summary.summary_rows(findings))
