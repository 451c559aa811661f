"""Reduce a cell's samples to three small tables, with a row for each item.

- *items*: `id`, `group` and `cluster`; the start of the `question` and the `target`, to show; and
  hashes of the right answer and of each field of the row, which say whether two items are the same.
- *prompts*: a hash of each prompt. The first item's is kept in full, to show what changed.
- *values*: the columns that the metrics are made of, and the start of the `answer`.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.metric import Figure
from evalmake.stages.receipts import to_json
from evalmake.stages.report.history.snapshot import Archive, CellTables
from evalmake.system.tables import Row, read_columns, read_table_rows

LABELS = ["id", "group", "cluster"]
FIELD = "field:"  # how the name of a column of a field's hashes begins
FIRST_PROMPT = b"first_prompt"  # a key of the metadata of the prompts
FIGURES = b"figures"  # and of the values, if their scorer lists its figures
_QUESTION_LENGTH, _ANSWER_LENGTH, _PROMPT_LENGTH = 70, 24, 50_000  # in characters


def add_items(archive: Archive, samples: Path, values: Path, fields: Mapping[str, str]) -> str:
    """Save the items, which all of a task's cells share. `fields` has each field's column."""
    labels = read_columns(values, LABELS)
    texts: dict[str, list[str]] = {"question": [], "target": []}
    hashes: dict[str, list[bytes]] = {"right": []} | {FIELD + name: [] for name in fields}
    for first, *_ in _by_item(samples, labels, ["prompt", "target", "choices", *fields.values()]):
        row = {name: _as_text(first[column]) for name, column in fields.items()}
        texts["question"].append(_start(_question(row, first["prompt"] or ""), _QUESTION_LENGTH))
        texts["target"].append(_start(first["target"] or "", _ANSWER_LENGTH))
        hashes["right"].append(_hash(json.dumps(_right_answers(first))))
        for name, text in row.items():
            hashes[FIELD + name].append(_hash(text))
    columns = {name: labels[name].combine_chunks() for name in LABELS}
    return archive.add_table(pa.table(columns | texts | hashes))


def add_cell(
    archive: Archive, samples: Path, values: Path, items: str, figures: Sequence[Figure] = ()
) -> CellTables:
    """Save a cell's prompts and values. `items` is what `add_items` returned for its task."""
    table = read_columns(values).combine_chunks()
    hashes, answers, example = [], [], None
    for own in _by_item(samples, table, ["prompt", "choices", "extracted", "outcome"]):
        asked = "\n".join([own[0]["prompt"] or "", *(own[0]["choices"] or ())])
        example = asked[-_PROMPT_LENGTH:] if example is None else example
        hashes.append(_hash(asked))
        answers.append(_answer(own[0]) if len(own) == 1 else "")
    prompts = pa.table({"prompt": hashes}, metadata={FIRST_PROMPT: example or ""})
    scores = table.drop_columns(LABELS).append_column("answer", pa.array(answers, pa.string()))
    if overall := [to_json(figure) for figure in figures if figure.subject is None]:
        scores = scores.replace_schema_metadata({FIGURES: json.dumps(overall)})
    return CellTables(items, archive.add_table(prompts), archive.add_table(scores))


def _by_item(samples: Path, values: pa.Table, columns: Sequence[str]) -> Iterator[list[Row]]:
    """Yield each item's samples, checking that they are those that the values were made from."""
    ids = iter(values["id"].to_pylist())
    mismatch = EvalmakeError(f"{samples} has other items than those that were scored")
    for item_id, own in groupby(read_table_rows(samples, ["id", *columns]), itemgetter("id")):
        if item_id != next(ids, None):
            raise mismatch
        yield list(own)
    if next(ids, None) is not None:
        raise mismatch


def _as_text(value: Any) -> str:
    """Return a field's value in one form, whichever type its file or its column gave it."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value or "" if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def _question(row: Mapping[str, str], prompt: str) -> str:
    """Return the longest field that the prompt shows, or else the prompt's end."""
    shown = [text for text in row.values() if text.strip() in prompt]
    return max(shown, key=len, default="") or prompt[-_QUESTION_LENGTH:]


def _right_answers(sample: Row) -> list[str]:
    """Return the targets. A choice is given by its text, since its letter may be shuffled."""
    target, choices = sample["target"] or "", sample["choices"] or []
    texts = dict(zip(ascii_uppercase, choices, strict=False))
    letters = target.strip("[]").replace('"', "").split(", ")  # Several are a list, in JSON.
    return sorted(map(texts.__getitem__, letters)) if texts.keys() >= set(letters) else [target]


def _answer(sample: Row) -> str:
    if sample["extracted"] is not None:
        return _start(sample["extracted"], _ANSWER_LENGTH)
    return f"({sample['outcome']})" if sample["outcome"] else ""


def _start(text: str, length: int) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()
