"""The protocol of every cell, as a table for an appendix and for the page."""

from collections.abc import Iterator, Mapping, Sequence

from evalmake.errors import some
from evalmake.stages.report.captions import CAPTIONS
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.paper.table import Table
from evalmake.stages.report.protocol import DEFAULT, HEADINGS, Protocol

_ALWAYS = ("mode", "shots", "sampling", "max_tokens", "stop", "scorer")
# These get a column only if cells differ in them. Otherwise the caption states them once.
_IF_UNLIKE = (
    *("system", "chat_template_args"),
    *("samples", "seed", "limit", "task_version", "engine", "dtype", "quantization"),
)
_MOST_NAMED = 8
_MOST_LISTED = 3  # A task's commonest protocol has its models counted, if they are more.


def protocol_table(findings: Findings) -> Table:
    """Return a row for each task and each way in which it was run, with the models that were."""
    outline, cells = findings.outline, [cell.protocol.row() for cell in findings.scored]
    values = {key: {cell[key] for cell in cells} for key in _IF_UNLIKE}
    keys = [*_ALWAYS, *(key for key in _IF_UNLIKE if _differ(values[key]))]
    keys = [key for key in keys if any(cell[key] is not None for cell in cells)]
    rows: list[list[str]] = []
    for task in outline.tasks:
        ways: dict[tuple[str, ...], list[str]] = {}
        for cell in (cell for cell in cells if cell["task"] == task):
            ways.setdefault(tuple(_text(cell[key]) for key in keys), []).append(str(cell["model"]))
        rows += ([outline.task_label(task), names, *way] for way, names in _named(outline, ways))
    shared = [
        f"{HEADINGS[key].lower()}: {value}"
        for key in _IF_UNLIKE
        for value in values[key]
        if key not in keys and value not in (None, DEFAULT)
    ]
    caption = CAPTIONS["protocol"]
    if any(cell[key] is None for cell in cells for key in keys):
        caption += " A dash is unknown, or does not apply."
    if shared:
        caption += f" In every row, {'; '.join(shared)}."
    headings = [HEADINGS[key] for key in keys]
    if {models for _, models, *_ in rows} == {"all"}:
        rows = [[task, *way] for task, _, *way in rows]
        return Table(["Task", *headings], rows, 1, f"{caption} All models were run alike.")
    return Table(["Task", "Models", *headings], rows, 2, caption)


def protocol_line(protocol: Protocol) -> str:
    """Return what is known of one cell's protocol, in one line."""
    row = protocol.row()
    known = [key for key in (*_ALWAYS, *_IF_UNLIKE) if row[key] not in (None, "[]", DEFAULT)]
    return " · ".join(f"{HEADINGS[key].lower()}: {row[key]}" for key in known if key != "samples")


def _differ(values: set[str | int | None]) -> bool:
    return len(values) > 1 and values != {None, DEFAULT}


def _named(
    outline: Outline, ways: Mapping[tuple[str, ...], list[str]]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each way in which a task was run, with words for the models that were run so."""
    everyone = list(outline.models)
    names = {way: model_names(outline, models, everyone) for way, models in ways.items()}
    rest = None
    if sum(map(len, ways.values())) == len(everyone) > 1:
        commonest = max(names, key=lambda way: len(names[way]))
        rest = commonest if len(ways) == 1 or len(names[commonest]) > _MOST_LISTED else None
    yield from ((way, some(own, _MOST_NAMED)) for way, own in names.items() if way != rest)
    if rest is not None:
        yield rest, "all" if len(ways) == 1 else f"the other {len(ways[rest]):,}"


def model_names(outline: Outline, models: Sequence[str], among: Sequence[str]) -> list[str]:
    """Return some models' labels. A group or a sweep goes by its own, if all of it is meant."""
    rows = {model: row for row, own in reversed(outline.every_row.items()) for model in own}
    families = {m: [name.partition("@")[0] for name in (rows.get(m, m), m)] for m in among}
    split = {family for model in {*among} - {*models} for family in families[model]}
    names = (next((f for f in families[model] if f not in split), model) for model in models)
    return [outline.label(name) for name in dict.fromkeys(names)]


def _text(value: str | int | None) -> str:
    return "-" if value is None else "none" if value == "[]" else str(value)
