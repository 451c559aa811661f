"""The load tests, as a CSV file, a table and charts."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalmake.loadtest.logs import LATENCIES, PERCENTILES
from evalmake.stages.report.chart import Chart, Point, Series
from evalmake.stages.report.csv_files import write_csv
from evalmake.stages.report.findings import Findings

COLUMNS = (
    *("name", "scenario", "valid", "samples_per_s", "tokens_per_s"),
    *(f"{name}_p{percent}_ms" for name in LATENCIES for percent in PERCENTILES),
    *("model", "task", "mode", "target_qps", "queries", "short_answers"),
    *("metric", "value", "ci_low", "ci_high", "threshold"),
    *("why_invalid", "engine", "device", "loadgen", "logs"),
)
HEADER = ("load test", "scenario", "result", "samples/s", "tokens/s", "p99 latency (ms)")
_TITLES = {"latency": "Whole answer", "first_token": "First token", "per_token": "Each token"}


def write_load_tests(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    write_csv(path, COLUMNS, rows)


def table_rows(findings: Findings) -> list[list[str]]:
    return [
        [row["name"], row["scenario"], _verdict(row)]
        + [
            f"{row[key]:,.1f}" if key in row else ""
            for key in ("samples_per_s", "tokens_per_s", "latency_p99_ms")
        ]
        for row in findings.load_tests
    ]


def _verdict(row: Mapping[str, Any]) -> str:
    if not row["valid"]:
        return f"INVALID: {row['why_invalid']}"
    return f"valid: {row['metric']} {row['value']:.4g}" if "metric" in row else "valid"


def charts(findings: Findings) -> Iterator[Chart]:
    """Yield the charts of throughput and latency. An invalid run is not drawn."""
    rows = [row for row in findings.load_tests if row["valid"] and "tokens_per_s" in row]
    speeds = [Series(row["name"], [Point(*[row["tokens_per_s"]] * 3)]) for row in rows]
    if speeds:
        yield Chart("load", "throughput", "Throughput", "output tokens a second", speeds)
    for name, title in _TITLES.items():
        series = [
            Series(row["name"], [Point(p50, p50, p99, 0, (p50, p90))])
            for row in rows
            if row["scenario"] != "offline"
            for p50, p90, p99 in [[row[f"{name}_p{percent}_ms"] for percent in (50, 90, 99)]]
        ]
        if series:
            yield Chart("load", name, title, "milliseconds", series)
