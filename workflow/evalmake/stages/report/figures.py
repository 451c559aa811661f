"""Write `results/figures/`. A chart that has not changed since the last run is not drawn again."""

import re
import shutil
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from evalmake.stages.report.captions import CAPTIONS
from evalmake.stages.report.chart import Chart
from evalmake.stages.report.charts import all_charts
from evalmake.stages.report.files import FIGURE_FORMATS, ReportFiles, remove
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.svg import svg_document
from evalmake.stages.report.typeset import markdown_text
from evalmake.system.atomic import replacing, write_text
from evalmake.system.digests import digest


def write_figures(findings: Findings) -> list[Path]:
    """Write each chart in every format, with the captions, and return the files."""
    files = ReportFiles(findings.layout.results)
    remove(files.figures)
    files.figures.mkdir(parents=True)
    charts = _by_file_name(chart for own in all_charts(findings).values() for chart in own)
    converter = version("vl-convert-python")
    copies: dict[str, Path] = {}
    for name, chart in charts.items():
        key = digest(converter, svg_document(chart))
        own = {f"{name}.{suffix}": files.drawn / f"{key}.{suffix}" for suffix in FIGURE_FORMATS}
        if not all(path.exists() for path in own.values()):
            _save(chart, own.values())
        copies |= own
    for name, drawn in copies.items():
        shutil.copyfile(drawn, files.figures / name)
    for old in set(files.drawn.glob("*")) - set(copies.values()):
        old.unlink()
    lines = [
        f"- `{name}`: {markdown_text(chart.title)}. {CAPTIONS[chart.kind]}"
        for name, chart in charts.items()
    ]
    lacks = [f"- {markdown_text(f'{c.model} on {c.task}')}" for c in findings.missing]
    if lacks:
        lines += ["", "Missing from these figures:", "", *lacks]
    write_text(files.figures / "captions.md", "\n".join(["# Captions", "", *lines]) + "\n")
    return sorted(files.figures.iterdir())


def _save(chart: Chart, paths: Iterable[Path]) -> None:
    """Save the chart in the format of each path's suffix."""
    import vl_convert

    bare = svg_document(chart, unit="")  # The converter takes a bare number for points.
    contents = {
        ".svg": svg_document(chart).encode(),
        ".pdf": _in_order(vl_convert.svg_to_pdf(bare)),
        ".png": vl_convert.svg_to_png(bare, ppi=300),
    }
    for path in paths:
        with replacing(path) as temporary:
            temporary.write_bytes(contents[path.suffix])


def _in_order(pdf: bytes) -> bytes:
    """Sort the PDF's list of transparencies, so that the same chart gives the same bytes.

    The converter lists them in any order. Sorting whole lines moves nothing else in the file.
    """
    entries = rb"(?m)(?:^ +/gs[0-9]+ [0-9]+ 0 R\n)+"
    return re.sub(entries, lambda found: b"".join(sorted(found[0].splitlines(True))), pdf)


def _by_file_name(charts: Iterable[Chart]) -> dict[str, Chart]:
    """Return the charts by file names that LaTeX can include, and that differ beyond case."""
    named: dict[str, Chart] = {}
    for chart in charts:
        plain = re.sub(r"[^\w-]+", "_", chart.name.lower())
        name = f"{chart.kind}-{plain.encode()[:200].decode(errors='ignore')}"
        while name in named:
            name += "_"
        named[name] = chart
    return named
