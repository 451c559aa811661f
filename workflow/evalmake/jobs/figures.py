"""Draw the figures. It works the statistics out for itself, so as not to wait for the report."""

from evalmake.jobs.report import whole_findings
from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, watching
from evalmake.stages.report.figures import write_figures


def run(spec: Spec) -> Receipt:
    return {"watch": watching(write_figures(whole_findings(spec), spec.wanted["code"]))}
