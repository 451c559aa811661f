"""The tables of ablations: each variant against its reference, and each model's spread."""

import statistics
from collections.abc import Iterator, Sequence

from evalmake.errors import some
from evalmake.stages.report import numbers
from evalmake.stages.report.analysis.rankings import Ranking, variants_by_point
from evalmake.stages.report.captions import CAPTIONS, holm_words
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.numbers import Entry
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.paper.table import Cell, Footnote, Table
from evalmake.stages.report.tables import score_cell


def ablation_table(findings: Findings) -> Table:
    outline, rows = findings.outline, list[list[Cell]]()
    for task, variants in outline.ablations.items():
        reference = next(iter(variants))
        for metric in (metric for own, metric in findings.headlines if own == reference):
            heading = f"{outline.label(task)}: {numbers.with_unit(metric)}"
            for row in outline.rows:
                for name in variants:
                    names = heading, outline.row_label(row), outline.variant_label(name)
                    score = score_cell(findings, row, name, metric.name, may_be_bold=False)
                    tested = [
                        Entry("reference" if name == reference else numbers.UNKNOWN),
                        Entry(""),
                    ]
                    if found := findings.ablations.comparisons.get((row, name, metric.name)):
                        difference = numbers.difference_entry(found, outline.digits)
                        tested = [difference, Entry(numbers.p_value(found.p_adjusted))]
                    rows.append([*names, score, *tested])
    correction = holm_words(findings.ablations.families["main"])
    caption = f"{CAPTIONS['ablations']} Holm p is after {correction}."
    if outline.spread == "std":
        caption += " After ± is the standard deviation over seeds."
    return Table(["Task", "Model", "Variant", "Score", "Difference", "Holm p"], rows, 3, caption)


def sensitivity_table(findings: Findings) -> Table:
    """Return each row's spread over a task's variants, and over its prompts at each grid point."""
    outline, rows = findings.outline, list[list[Cell]]()
    for (task, _), ranked in findings.ablations.rankings.items():
        heading = f"{outline.label(task)}: {numbers.with_unit(ranked.metric)}"
        for over, variants in _variant_sets(outline, ranked):
            for row, own in ranked.values.items():
                values = [own[variant] for variant in variants]
                low, high = min(values), max(values)
                figures = statistics.fmean(values), statistics.stdev(values), low, high, high - low
                entries = [Entry(numbers.shown(x, ranked.metric, outline.digits)) for x in figures]
                ranks = sorted({ranked.rank(row, variant) for variant in variants})
                rank = Entry(f"{ranks[0]} to {ranks[-1]}" if ranks[1:] else str(ranks[0]))
                rows.append([heading, over, outline.row_label(row), *entries, rank])
    header = ["Task", "Over", "Model", "Mean", "SD", "Min", "Max", "Range", "Rank"]
    notes = [Footnote(f"{outline.label(task)}: {text}.") for task, text in ranking_notes(findings)]
    return Table(header, rows, 3, CAPTIONS["sensitivity"], notes=notes)


def ranking_notes(findings: Findings) -> Iterator[tuple[str, str]]:
    """Yield a task and a sentence wherever the order of the models depends on the variant."""
    outline = findings.outline
    for (task, metric), ranked in findings.ablations.rankings.items():
        if not ranked.swaps:
            continue
        swap, sure = ranked.swaps[0], sum(swap.is_significant for swap in ranked.swaps)
        first, second = map(outline.label, (swap.first, swap.second))
        ahead, behind = map(outline.variant_label, (swap.ahead_with, swap.behind_with))
        text = (
            f"the ranking of models by {metric} changes with the variant: {first} is ahead of "
            f"{second} with '{ahead}', and behind with '{behind}'. "
        )
        if ranked.pairs == 1:
            yield task, text + ("Both leads are significant" if sure else "That may be chance")
            continue
        firsts = [r for r, own in ranked.values.items() if any(ranked.rank(r, v) == 1 for v in own)]
        text += f"{len(ranked.swaps):,} of {ranked.pairs:,} pairs swap places, "
        text += f"{sure or 'none'} of them significantly"
        if firsts[1:]:
            text += f". Each of {some(map(outline.label, firsts))} comes first with some variant"
        yield task, text


def _variant_sets(outline: Outline, ranked: Ranking) -> Iterator[tuple[str, Sequence[str]]]:
    variants = list(next(iter(ranked.values.values())))
    yield f"all {len(variants)} variants", variants
    for point, own in variants_by_point(outline, variants).items():
        yield f"{len(own)} variants at {point}", own
