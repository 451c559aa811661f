"""What is printed at the end of a run: every figure of a small one, and the gist of a large one."""

from collections.abc import Iterator, Sequence

from evalmake.errors import some
from evalmake.stages.report import load_tests, numbers, tables
from evalmake.stages.report.captions import holm_words
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.paper.ablations import ablation_table, sensitivity_table
from evalmake.stages.report.paper.selections import selection_table
from evalmake.stages.report.paper.table import Table
from evalmake.stages.report.summary import by_model, metric_count
from evalmake.stages.report.warnings import OTHER, Note, warnings
from evalmake.system.tables import batched
from evalmake.system.terminal import printable, text_table

_HEADER = ("model", "task", "metric", "value", "95% interval", "n", "truncated", "unparsed")
_COMPARED = ("model", "task", "metric", "difference", "95% interval", "p", "Holm p", "")
_MOST_SCORES, _MOST_NOTES, _MOST_LINES = 60, 30, 90  # that are printed one to a line
_COLUMNS = 5  # of scores, side by side
_MARKS = {"better": " +", "worse": " -", "": ""}


def report_text(findings: Findings) -> str:
    unscored = [cell for cell in findings.scored if not cell.scored.metrics]
    is_small = len(findings.scores) + len(unscored) <= _MOST_SCORES
    sections = [*_every_score(findings), *_comparisons(findings)] if is_small else _grid(findings)
    sections += _selections(findings)
    sections += _ablations(findings)
    if findings.load_tests:
        sections.append(text_table(load_tests.HEADER, load_tests.table_rows(findings)))
    lacks = [Note(cell.reason, cell.model, cell.task, cell.reason) for cell in findings.missing]
    for title, notes in (("Note:", warnings(findings)), ("MISSING:", lacks)):
        if notes:
            sections.append("\n  ".join([title, *_note_lines(notes)]))
    return printable("\n\n".join(sections)) + "\n"


def _every_score(findings: Findings) -> Iterator[str]:
    rows: list[Sequence[object]] = []
    for key in by_model(findings, findings.scores):
        score, counts = findings.scores[key], findings.counts[key[:2]]
        found, digits = score.estimate, findings.outline.digits
        value, low, high = (
            numbers.as_fraction(x, score.metric, digits)
            for x in (found.value, found.low, found.high)
        )
        interval = "unknown" if found.low is None else f"{low} to {high}"
        faults = (metric_count(counts, score.metric, name) for name in _HEADER[6:])
        rows.append((*key, value, interval, score.n, *faults))
    rows += [
        (c.model, c.task, "not scored", "", "", c.counts["items"], c.counts["truncated"], "")
        for c in findings.scored
        if not c.scored.metrics
    ]
    if rows:
        yield text_table(_HEADER, rows)


def _comparisons(findings: Findings) -> Iterator[str]:
    rows, digits = [], findings.outline.digits
    for key in by_model(findings, findings.comparisons):
        each = findings.comparisons[key]
        if (key[1], each.metric) in findings.columns and key[0] in findings.outline.rows:
            found = each.difference
            diff, low, high = (
                numbers.as_fraction(x, each.metric, digits, "+")
                for x in (found.diff, found.low, found.high)
            )
            interval = "unknown" if found.low is None else f"{low} to {high}"
            p_values = map(numbers.p_value, (found.p, each.p_adjusted))
            rows.append((*key, diff, interval, *p_values, each.verdict))
    if rows:
        title = f"Against {findings.outline.baseline}, with {tables.correction(findings)}:"
        yield f"{title}\n{text_table(_COMPARED, rows)}"


def _selections(findings: Findings) -> Iterator[str]:
    if 0 < len(findings.selections) <= _MOST_NOTES:
        yield f"Selected checkpoints:\n{_plain(selection_table(findings))}"
    elif findings.selections:
        yield "selection.csv has the checkpoint that was selected from each run."


def _ablations(findings: Findings) -> Iterator[str]:
    if not findings.ablations.comparisons:
        return
    size = findings.ablations.families["main"]
    titled = {
        f"Variants against their reference, with {holm_words(size)}": ablation_table(findings),
        "Spread over variants": sensitivity_table(findings),
    }
    short = {title: own for title, own in titled.items() if 0 < len(own.rows) <= _MOST_SCORES}
    yield from (f"{title}:\n{_plain(table)}" for title, table in short.items())
    if len(short) < len(titled):
        yield "ablations.csv and tables/ have every variant."


def _plain(table: Table) -> str:
    """Return a table with its first column as headings, so that it stays narrow."""
    parts = []
    for heading, own in table.parts():
        rows = [
            [c if isinstance(c, str) else f"{c.value} {c.brackets}".strip() for c in row]
            for row in own.rows
        ]
        parts.append(f"{heading}\n{text_table(own.header, rows)}")
    return "\n".join(parts)


def _grid(findings: Findings) -> list[str]:
    """Return the models x tasks table, in as many parts as keep it both narrow and short."""
    outline, columns = findings.outline, tables.main_columns(findings)
    unscored = dict.fromkeys(cell.task for cell in findings.scored if not cell.scored.metrics)
    sections = [f"Not scored: {some(unscored)}. samples/ has the responses."] if unscored else []
    if not columns:
        return sections
    most_parts = max(1, _MOST_LINES // (len(outline.rows) + 3))
    for part in batched(columns, max(_COLUMNS, -(-len(columns) // most_parts))):
        rows = [
            [outline.row_label(row), *(_entry(findings, row, task, m) for task, m, _ in part)]
            for row in outline.rows
        ]
        header = ["model", *(outline.column_label(task) for task, _, _ in part)]
        sections.append(text_table(header, [["", *(unit for _, _, unit in part)], *rows]))
    legend = "Each score has its 95% interval. summary.csv has every metric."
    if findings.comparisons:
        legend += (
            f"\n+ and - mark those significantly better and worse than {outline.baseline}, "
            f"with {tables.correction(findings)}. See comparisons.csv."
        )
    return [*sections, legend]


def _entry(findings: Findings, row: str, task: str, metric: str) -> str:
    entry = tables.score_cell(findings, row, task, metric)
    if score := findings.scores.get((row, task, metric)):  # with its interval, whatever `spread` is
        entry = numbers.score_entry(score, findings.outline.digits)
    compared = findings.comparisons.get((row, task, metric))
    return f"{entry.value} {entry.brackets}".strip() + _MARKS[compared.verdict if compared else ""]


def _note_lines(notes: Sequence[Note]) -> list[str]:
    """Return a line for each note or, if there are many, for each kind of note."""
    if len(notes) <= _MOST_NOTES:
        return [_line(note) for note in notes]
    kinds: dict[str, list[Note]] = {}
    for note in notes:
        kinds.setdefault(note.text if note.topic == OTHER else note.topic, []).append(note)
    lines = [_merged(own) for own in sorted(kinds.values(), key=lambda own: own[0].topic == OTHER)]
    if len(lines) > _MOST_NOTES:
        lines[_MOST_NOTES:] = [f"and {len(lines) - _MOST_NOTES:,} more"]
    return [*lines, "report.html lists them all."]


def _line(note: Note) -> str:
    return f"{note.about}: {note.text}" if note.about else note.text


def _merged(notes: Sequence[Note]) -> str:
    first = notes[0]
    if len(notes) == 1:
        return _line(first)
    if all(note.text == first.text for note in notes):
        return f"{some((note.about for note in notes), 2)}: {first.text}"
    return f"{first.topic}, {len(notes):,} times. The first is {_line(first)}"
