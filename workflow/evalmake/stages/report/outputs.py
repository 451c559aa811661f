"""Write every file of the report but the figures, whether the run finished or not."""

from dataclasses import asdict

from evalmake.stages.report import summary
from evalmake.stages.report.credits import LICENSE_COLUMNS, bibliography, credits
from evalmake.stages.report.csv_files import write_csv
from evalmake.stages.report.every_eval_ever import write_every_eval_ever
from evalmake.stages.report.files import ReportFiles
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.page.document import report_page
from evalmake.stages.report.protocol import PROTOCOL_COLUMNS
from evalmake.stages.report.tables import BUILDERS
from evalmake.stages.report.text import report_text
from evalmake.stages.report.typeset import SETTERS
from evalmake.stages.report.usage import write_usage
from evalmake.system.atomic import write_text


def write_report(findings: Findings) -> None:
    files = ReportFiles(findings.layout.results)
    write_usage(files.usage)
    write_csv(files.groups, summary.GROUP_COLUMNS, summary.group_rows(findings))
    write_csv(files.comparisons, summary.COMPARISON_COLUMNS, summary.comparison_rows(findings))
    write_csv(files.protocol, PROTOCOL_COLUMNS, (cell.protocol.row() for cell in findings.scored))
    for name, build in BUILDERS.items():
        table = build(findings)
        for suffix, typeset in SETTERS.items():
            write_text(files.table(name, suffix), typeset(name, table))
    used = list(credits(findings))
    write_text(files.citations, bibliography(used))
    write_csv(files.licenses, LICENSE_COLUMNS, map(asdict, used))
    write_every_eval_ever(files.every_eval_ever, findings)
    write_text(files.page, report_page(findings))
    write_text(files.text, report_text(findings))
    write_csv(files.summary, summary.summary_columns(findings), summary.summary_rows(findings))
