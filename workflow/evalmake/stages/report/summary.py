"""The rows of `summary.csv` and of the CSV files beside it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from evalmake.config.selection import LAST
from evalmake.scorers.metric import Metric
from evalmake.stages.report.analysis.comparing import Comparison
from evalmake.stages.report.deleted import is_deleted
from evalmake.stages.report.findings import Findings, Key, Score
from evalmake.system.tables import Row

_FIGURES = ["metric", "value", "ci_low", "ci_high", "n"]
_COUNTS = ["truncated", "unparsed", "grader_failed", "empty", "prompts_truncated", "samples"]
_PER_SCORER = ("unparsed", "grader_failed")
SUMMARY_COLUMNS = ["model", "task", *_FIGURES, *_COUNTS, "seeds", "method"]
GROUP_COLUMNS = ["model", "task", "group", *_FIGURES]
BUDGET_COLUMNS = ["model", "task", "metric", "max_tokens", *_FIGURES[1:], "truncated", "exact"]
_TESTED = ["metric", "diff", "ci_low", "ci_high", "p", "p_adjusted"]
_TESTED += ["detectable", "n", "test", "family", "family_size"]
COMPARISON_COLUMNS = ["model", "baseline", "task", *_TESTED]
ABLATION_COLUMNS = ["model", "task", "variant", "reference", *_TESTED]
SELECTION_COLUMNS = ["model", "chosen", "by", "value", "metric", "candidates", "row"]


def by_model(findings: Findings, keys: Iterable[Key]) -> list[Key]:
    """Sort keys into the config's order, with a row of seeds after its models."""
    names = [name for row, seeds in findings.outline.every_row.items() for name in (*seeds, row)]
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    return sorted(keys, key=lambda key: places[key[0]])


def metric_count(counts: Counter[str], metric: Metric, name: str) -> int:
    """Return one of a cell's counts. Each scorer has its own unparsed samples and failures."""
    return counts[metric.scorer + name if name in _PER_SCORER else name]


def summary_columns(findings: Findings) -> list[str]:
    """Return the columns of `summary.csv`. Two counts appear only where they can be above 0."""
    applies = {
        "deleted": any(is_deleted(findings, cell.model) for cell in findings.scored),
        "refused": any(cell.unverified for cell in findings.scored),
    }
    return [*SUMMARY_COLUMNS, *(name for name in applies if applies[name])]


def summary_rows(findings: Findings) -> Iterator[Row]:
    for model, task, metric in by_model(findings, findings.scores):
        score, counts = findings.scores[model, task, metric], findings.counts[model, task]
        yield {
            "model": model,
            "task": task,
            **score_figures(score),
            **{name: metric_count(counts, score.metric, name) for name in _COUNTS},
            "seeds": len(findings.outline.seeds(model)),
            "method": score.estimate.method,
            "deleted": sum(is_deleted(findings, seed) for seed in findings.outline.seeds(model)),
            "refused": counts["refused"],
        }


def group_rows(findings: Findings) -> Iterator[Row]:
    for key in by_model(findings, findings.subjects):
        for subject, score in findings.subjects[key].items():
            yield {"model": key[0], "task": key[1], "group": subject} | score_figures(score)


def budget_rows(findings: Findings) -> Iterator[Row]:
    for (model, task, _), scores in findings.budgets.items():
        for budget, score in scores.items():
            names = {"model": model, "task": task, "max_tokens": budget.max_tokens}
            counts = {"truncated": budget.truncated, "exact": budget.is_exact}
            yield names | score_figures(score) | counts


def comparison_rows(findings: Findings) -> Iterator[Row]:
    for model, task, metric in by_model(findings, findings.comparisons):
        names = {"model": model, "baseline": findings.outline.baseline, "task": task}
        yield names | _tested(findings.comparisons[model, task, metric])


def ablation_rows(findings: Findings) -> Iterator[Row]:
    variants = {name: v for own in findings.outline.ablations.values() for name, v in own.items()}
    comparisons = findings.ablations.comparisons
    for model, name, metric in by_model(findings, comparisons):
        variant = variants[name]
        reference = next(iter(findings.outline.ablations[variant.of].values()))
        names = {"task": variant.of, "variant": variant.label, "reference": reference.label}
        yield {"model": model} | names | _tested(comparisons[model, name, metric])


def selection_rows(findings: Findings) -> Iterator[Row]:
    for each in findings.selections:
        choice = each.choice
        chosen = (choice.run, each.chosen, choice.by or LAST, _rounded(each.value))
        more = (each.metric and each.metric.name, len(choice.candidates), choice.row)
        yield dict(zip(SELECTION_COLUMNS, (*chosen, *more), strict=True))


def _tested(each: Comparison) -> Row:
    found = each.difference
    figures = (found.diff, found.low, found.high, found.p, each.p_adjusted, found.detectable)
    more = (each.n, found.test, each.family, each.family_size)
    return dict(zip(_TESTED, (each.metric.name, *map(_rounded, figures), *more), strict=True))


def score_figures(score: Score) -> Row:
    """Return a score as the columns `metric`, `value`, `ci_low`, `ci_high` and `n`."""
    found = score.estimate
    value = found.value if score.metric.kind == "rate" else _rounded(found.value)
    values = (score.metric.name, value, _rounded(found.low), _rounded(found.high), score.n)
    return dict(zip(_FIGURES, values, strict=True))


def _rounded(value: float | None) -> float | None:
    """Round to 12 digits, since machines' maths libraries differ in the last ones."""
    return None if value is None else float(f"{value:.12g}")
