"""What the report and the figures are made from."""

from dataclasses import dataclass, replace
from pathlib import Path

from evalmake.stages.loadtests.spec import Gathered
from evalmake.stages.made import Made
from evalmake.stages.report.files import ReportFiles, table_names
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.protocol import TaskProtocol
from evalmake.stages.steps import Graph, Input, Stage


@dataclass(frozen=True, slots=True)
class ReportSpec:
    outline: Outline
    made: Made
    load_tests: Input[Gathered] | None
    protocols: dict[str, TaskProtocol]  # by task


@dataclass(frozen=True, slots=True)
class Reported:
    """The report stage's result. It is empty, since `ReportFiles` names what is written."""


REPORT = Stage("report", ReportSpec, Reported, "evalmake.stages.report.run:report", fails_job=True)
FIGURES = replace(REPORT, name="figures", entry_point="evalmake.stages.report.run:figures")


def add_report(graph: Graph, spec: ReportSpec) -> None:
    files = ReportFiles(graph.layout.results)
    tables = files.tables(table_names(spec.outline))
    graph.add(REPORT, (), spec, [*files.data, files.page, *tables, *_folder(files.every_eval_ever)])
    if spec.outline.figures:
        graph.add(FIGURES, (), spec, _folder(files.figures))


def _folder(path: Path) -> list[Path]:
    """Return a folder and the file in it by which Snakemake dates it."""
    return [path, path / ".snakemake_timestamp"]
