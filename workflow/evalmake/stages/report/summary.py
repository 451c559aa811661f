"""The rows of `summary.csv`, `groups.csv` and `comparisons.csv`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from evalmake.scorers.metric import Metric
from evalmake.stages.report.findings import Findings, Key, Score
from evalmake.system.tables import Row

_FIGURES = ["metric", "value", "ci_low", "ci_high", "n"]
_COUNTS = ["truncated", "unparsed", "grader_failed", "empty", "prompts_truncated", "samples"]
_PER_SCORER = ("unparsed", "grader_failed")
SUMMARY_COLUMNS = ["model", "task", *_FIGURES, *_COUNTS, "seeds", "method"]
GROUP_COLUMNS = ["model", "task", "group", *_FIGURES]
COMPARISON_COLUMNS = [
    *("model", "baseline", "task", "metric", "diff", "ci_low", "ci_high", "p", "p_adjusted"),
    *("detectable", "n", "test", "family", "family_size"),
]


def by_model(findings: Findings, keys: Iterable[Key]) -> list[Key]:
    """Sort keys into the config's order, with a row of seeds after its models."""
    names = [name for row, seeds in findings.outline.rows.items() for name in (*seeds, row)]
    places = {name: place for place, name in enumerate(names)}
    return sorted(keys, key=lambda key: places[key[0]])


def metric_count(counts: Counter[str], metric: Metric, name: str) -> int:
    """Return one of a cell's counts. Each scorer has its own unparsed samples and failures."""
    return counts[metric.scorer + name if name in _PER_SCORER else name]


def summary_columns(findings: Findings) -> list[str]:
    """Return the columns of `summary.csv`. Only a server can refuse, so only it adds that count."""
    has_server = any(cell.unverified for cell in findings.scored)
    return [*SUMMARY_COLUMNS, "refused"] if has_server else SUMMARY_COLUMNS


def summary_rows(findings: Findings) -> Iterator[Row]:
    for model, task, metric in by_model(findings, findings.scores):
        score, counts = findings.scores[model, task, metric], findings.counts[model, task]
        yield {
            "model": model,
            "task": task,
            **_figures(score),
            **{name: metric_count(counts, score.metric, name) for name in _COUNTS},
            "seeds": len(findings.outline.seeds(model)),
            "method": score.estimate.method,
            "refused": counts["refused"],
        }


def group_rows(findings: Findings) -> Iterator[Row]:
    for key in by_model(findings, findings.subjects):
        for subject, score in findings.subjects[key].items():
            yield {"model": key[0], "task": key[1], "group": subject} | _figures(score)


def comparison_rows(findings: Findings) -> Iterator[Row]:
    for model, task, metric in by_model(findings, findings.comparisons):
        each = findings.comparisons[model, task, metric]
        found = each.difference
        figures = (found.diff, found.low, found.high, found.p, each.p_adjusted, found.detectable)
        names = (model, findings.outline.baseline, task, metric)
        values = (
            *names,
            *map(_rounded, figures),
            each.n,
            found.test,
            each.family,
            each.family_size,
        )
        yield dict(zip(COMPARISON_COLUMNS, values, strict=True))


def _figures(score: Score) -> Row:
    found = score.estimate
    value = found.value if score.metric.kind == "rate" else _rounded(found.value)
    values = (score.metric.name, value, _rounded(found.low), _rounded(found.high), score.n)
    return dict(zip(_FIGURES, values, strict=True))


def _rounded(value: float | None) -> float | None:
    """Round to 12 digits, since machines' maths libraries differ in the last ones."""
    return None if value is None else float(f"{value:.12g}")
