"""The files that the report stage makes."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from evalmake.stages.report.outline import Outline

_ALWAYS = ("results", "comparisons", "metrics", "protocol")
_OF_ABLATIONS, _OF_SELECTIONS = ("ablations", "sensitivity"), ("selection",)
TABLES = (*_ALWAYS, *_OF_ABLATIONS, *_OF_SELECTIONS)
TABLE_FORMATS = ("tex", "md", "csv")
FIGURE_FORMATS = ("pdf", "svg", "png")


@dataclass(frozen=True, slots=True)
class ReportFiles:
    results: Path

    @property
    def summary(self) -> Path:
        return self.results / "summary.csv"

    @property
    def comparisons(self) -> Path:
        return self.results / "comparisons.csv"

    @property
    def ablations(self) -> Path:
        return self.results / "ablations.csv"

    @property
    def selection(self) -> Path:
        return self.results / "selection.csv"

    @property
    def budgets(self) -> Path:
        return self.results / "budgets.csv"

    @property
    def protocol(self) -> Path:
        return self.results / "protocol.csv"

    @property
    def usage(self) -> Path:
        return self.results / "usage.csv"

    @property
    def groups(self) -> Path:
        return self.results / "groups.csv"

    @property
    def load_tests(self) -> Path:
        return self.results / "loadtests.csv"

    @property
    def load_test_logs(self) -> Path:
        return self.results / "loadtests"

    @property
    def text(self) -> Path:
        return self.results / "report.txt"

    @property
    def page(self) -> Path:
        return self.results / "report.html"

    @property
    def citations(self) -> Path:
        return self.results / "citations.bib"

    @property
    def licenses(self) -> Path:
        return self.results / "licenses.csv"

    @property
    def every_eval_ever(self) -> Path:
        return self.results / "every_eval_ever"

    @property
    def figures(self) -> Path:
        return self.results / "figures"

    @property
    def drawn(self) -> Path:
        """Return the folder that caches the last run's figures, by their content."""
        return self.results / "work" / "drawn"

    def table(self, name: str, suffix: str) -> Path:
        return self.results / "tables" / f"{name}.{suffix}"

    @property
    def data(self) -> list[Path]:
        tabular = [self.summary, self.comparisons, self.groups, self.usage, self.licenses]
        tabular += [self.budgets]
        return [*tabular, self.ablations, self.selection, self.protocol, self.text, self.citations]

    def tables(self, names: Iterable[str] = TABLES) -> list[Path]:
        return [self.table(name, suffix) for name in names for suffix in TABLE_FORMATS]


def table_names(outline: Outline) -> list[str]:
    """Return the tables that an experiment gets."""
    names = list(_ALWAYS)
    if outline.ablations:
        names += _OF_ABLATIONS
    if outline.choices:
        names += _OF_SELECTIONS
    return names


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
