"""Write the report of a run in which every cell was scored."""

from evalmake.errors import EvalmakeError
from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt
from evalmake.stages.report.findings import Findings, analyse
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.outputs import write_report


def run(spec: Spec) -> Receipt:
    write_report(whole_findings(spec))
    return {}


def whole_findings(spec: Spec) -> Findings:
    findings = analyse(spec.layout, Outline(**spec.wanted["outline"]), {})
    for cell in findings.missing:
        raise EvalmakeError(f"{cell.model} on {cell.task} is out of date. Run again")
    return findings
