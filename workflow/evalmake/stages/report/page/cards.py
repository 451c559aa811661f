"""What the browser's cards show of a sample, as lists, to save room. `data.js` names their parts.

Each paragraph is stored once, since prompts repeat their worked examples and models share prompts.
A text is then a list of places in its task's `texts`. A negative place counts characters left out.
"""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evalmake.scorers.answers import after_reasoning
from evalmake.stages.report.page.survey import Survey
from evalmake.stages.report.page.text import visible
from evalmake.stages.score.samples import MESSAGES, SAMPLES
from evalmake.stats.spread import Codes
from evalmake.system.tables import Row, read_batches

_ITEM = ("id", "group", "target", "choices")
_USUAL_DETAILS = ("output_tokens", "prompt_truncated", "answered_by")
_VERDICT = ("extracted", "score", "outcome", "rule")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


class Texts:
    """The paragraphs of a task. A text of more than `longest` characters loses its middle."""

    def __init__(self, longest: int) -> None:
        self.encoded: list[str] = []
        self.longest_given = 0
        self._longest = longest
        self._places: dict[str, int] = {}

    def add(self, text: str | None) -> list[int] | None:
        if text is None:
            return None
        self.longest_given = max(self.longest_given, len(text))
        if len(text) <= self._longest:
            return self._add_whole(text)
        half = self._longest // 2
        return [*self._add_whole(text[:half]), 2 * half - len(text), *self._add_whole(text[-half:])]

    def _add_whole(self, text: str) -> list[int]:
        return [self._place(part) for part in text.replace("\r\n", "\n").split("\n\n")]

    def _place(self, part: str) -> int:
        if part not in self._places:
            self._places[part] = len(self.encoded)
            self.encoded.append(inline_json(visible(part)))
        return self._places[part]


def detail_columns(surveys: Sequence[Survey]) -> list[str]:
    """Return the columns that say more about a sample: chiefly those that its scorers add."""
    return list(
        dict.fromkeys(
            name
            for survey in surveys
            for name, kind in survey.columns.items()
            if (name in _USUAL_DETAILS or name not in SAMPLES) and _is_for_reading(name, kind)
            if all(name != each.score for each in survey.verdicts)
        )
    )


def _is_for_reading(name: str, kind: pa.DataType) -> bool:
    """Return False for a part of some verdict, for JSON, and for a list of numbers or flags."""
    if name == MESSAGES:
        return False
    if name.rpartition(":")[2] in _VERDICT or name.rpartition(":")[2].startswith("extracted_"):
        return False
    return not hasattr(kind, "value_type") or kind.value_type in (pa.string(), pa.large_string())


def read_samples(survey: Survey, rows: Codes, details: Sequence[str]) -> dict[int, list[Row]]:
    """Return these rows of a cell's samples, by item. Each has its number as `row`."""
    answers = [name for each in survey.verdicts for name in (each.extracted, each.rule)]
    wanted = [*_ITEM, "sample", "prompt", "response", "logprobs", *answers, *details]
    columns = [name for name in dict.fromkeys(wanted) if name in survey.columns]
    found: dict[int, list[Row]] = {}
    prompts: dict[str, str] = {}  # so that an item's samples share one copy
    for number, row in zip(rows.tolist(), _take(survey, rows, columns), strict=True):
        row["prompt"] = prompts.setdefault(row["prompt"], row["prompt"])
        for name in ("prompt_truncated", "output_tokens"):  # False and 0 are not worth a mention.
            row[name] = row[name] or None
        found.setdefault(int(survey.items[number]), []).append(row | {"row": number})
    return found


def _take(survey: Survey, rows: Codes, columns: Sequence[str]) -> Iterator[Row]:
    start = 0
    for batch in read_batches(survey.cell.samples, columns) if len(rows) else ():
        first, last = np.searchsorted(rows, [start, start + len(batch)])
        yield from batch.take(rows[first:last] - start).to_pylist()
        start += len(batch)


def item_parts(row: Row, texts: Texts) -> list[Any]:
    """Return what all samples of an item share."""
    choices = [texts.add(choice) for choice in row["choices"] or ()]
    return [row["id"], texts.add(row["group"]), texts.add(row["target"]), choices]


def sample_parts(row: Row, survey: Survey, details: Sequence[str], texts: Texts) -> list[Any]:
    at, (reasoning, answer) = row["row"], _split(row, survey.cell.scored.reasoning_tags)
    verdicts = [
        [
            int(each.outcomes[at]),
            number(float(each.scores[at])),
            texts.add(row[each.extracted]),
            texts.add(row[each.rule]),
        ]
        for each in survey.verdicts
    ]
    return [
        row["sample"],
        *map(texts.add, (row["prompt"], reasoning, answer)),
        [number(value) for value in row.get("logprobs") or ()],
        verdicts,
        *(_detail(row.get(name), texts) for name in details),
    ]


def _split(row: Row, tags: tuple[str, str]) -> tuple[str | None, str | None]:
    """Return a response's reasoning and its answer. Unfinished reasoning has no answer."""
    response = row["response"]
    if not response:
        return None, response
    answer = after_reasoning(response, *tags, row["prompt"] or "")
    if answer is None:
        return response, None
    start = response.rfind(answer)
    if not start:
        return None, response
    return response[:start], response[start:].lstrip("\r\n")


def _detail(value: Any, texts: Texts) -> Any:
    if isinstance(value, list):
        value = "\n".join(map(str, value))
    if isinstance(value, float):
        return number(value)
    if isinstance(value, int | None):
        return value
    return texts.add(str(value) or None)


def number(value: float | None) -> float | None:
    """Return a number that JSON can hold."""
    return round(value, 9) if value is not None and math.isfinite(value) else None


def inline_json(value: Any) -> str:
    """Return JSON with no `<`, so that nothing in it can end its script element."""
    return _ENCODER.encode(value).replace("<", "\\u003c")
