"""Write the report, or draw the figures. Each works the statistics out, so neither waits."""

from evalmake.errors import EvalmakeError
from evalmake.stages.report.cells import read_evidence
from evalmake.stages.report.figures import write_figures
from evalmake.stages.report.findings import Findings, analyse
from evalmake.stages.report.history.keep import keep_run
from evalmake.stages.report.outputs import write_report
from evalmake.stages.report.spec import Reported, ReportSpec
from evalmake.stages.workspace import Workspace


def report(spec: ReportSpec, work: Workspace) -> Reported:
    findings = _of_every_cell(spec, work)
    write_report(findings)
    work.note(keep_run(findings))
    return Reported()


def figures(spec: ReportSpec, work: Workspace) -> Reported:
    work.watch(write_figures(_of_every_cell(spec, work)))
    return Reported()


def _of_every_cell(spec: ReportSpec, work: Workspace) -> Findings:
    findings = analyse(work.layout, spec.outline, read_evidence(spec, work.results, {}))
    for cell in findings.missing:
        raise EvalmakeError(f"{cell.model} on {cell.task}: {cell.reason}")
    return findings
