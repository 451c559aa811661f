"""Write a cell's samples as JSON Lines, in TRL's conversational formats."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, zip_longest
from pathlib import Path

import pyarrow.parquet as pq

from evalmake.errors import EvalmakeError, suggest
from evalmake.stages.export import selection
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.render.conversation import Messages, conversation
from evalmake.stages.score.samples import MESSAGES
from evalmake.system.atomic import replacing
from evalmake.system.tables import Row, read_table_rows

FORMS = ("messages", "correct", "pairs")
_CHAT = Arrangement("chat", shots_as_turns=False, separator="\n\n", delimiter=" ")
_ITEM = ["id", "messages", "system", "prefix", "shots", "for_requests", "for_scorer"]
_SAMPLE = [
    *("id", "sample", "prompt", "prompt_truncated"),
    *("response", "finish_reason", "score", "outcome"),
]


def write_dataset(
    samples: Path,
    items: Path,
    shots: Sequence[Sequence[str]],
    form: str,
    output: Path,
    arrangement: Arrangement = _CHAT,
    opening_tag: str = "<think>",
    messages_of: Callable[[Row], Messages] | None = None,
) -> dict[str, int]:
    """Write one of the FORMS, an item at a time. docs/open-ended.md says what each keeps.

    `shots` is the list in the items' receipt. With the cell's own `arrangement`, the messages are
    those that the model was given. `opening_tag` begins a model's reasoning. `messages_of`
    gives an item's messages, if its source arranges them itself.

    Returns the counts of `rows`, `samples`, `items` and `items_without_rows`, and of the samples
    left out for each reason that arose.
    """
    if form not in FORMS:
        raise EvalmakeError(f"there is no dataset form '{form}'. {suggest(form, FORMS)}")
    counts = Counter(rows=0, samples=0, items=0, items_without_rows=0)
    left_out: Counter[str] = Counter()
    outcomes: set[str | None] = set()
    with replacing(output) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for item, own in _by_item(samples, items):
            if messages_of:
                prompt = messages_of(item)
            else:
                prompt = conversation(item, [shots[n] for n in item["shots"]], arrangement)
            rows = list(_rows(form, prompt, own, opening_tag, left_out))
            if MESSAGES in own[0] and (tools := json.loads(item["for_scorer"])):
                rows = [row | {"tools": tools} for row in rows]
            file.writelines(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
            counts.update(rows=len(rows), samples=len(own), items=1, items_without_rows=not rows)
            outcomes.update(sample["outcome"] for sample in own)
        _check_outcomes(form, outcomes)
    return dict(counts) | +left_out


def _by_item(samples: Path, items: Path) -> Iterator[tuple[Row, list[Row]]]:
    whole = [MESSAGES] if MESSAGES in pq.read_schema(samples).names else []
    groups = groupby(read_table_rows(samples, [*_SAMPLE, *whole]), key=lambda row: row["id"])
    for item, group in zip_longest(read_table_rows(items, _ITEM), groups):
        if item is None or group is None or item["id"] != group[0]:
            raise EvalmakeError(f"{samples} is out of date. Delete it, and run again")
        own = list(group[1])
        if own[0]["response"] is None:
            raise EvalmakeError("`export` needs generated text, but this task's scorer makes none")
        yield item, own


def _rows(
    form: str, prompt: Messages, samples: list[Row], opening_tag: str, left_out: Counter[str]
) -> Iterator[Row]:
    if form == "pairs":
        for chosen, rejected in selection.pairs(samples, left_out):
            yield {
                "prompt": _split(chosen, prompt, opening_tag)[0],
                "chosen": _split(chosen, prompt, opening_tag)[1],
                "rejected": _split(rejected, prompt, opening_tag)[1],
                "id": chosen["id"],
                "score_chosen": chosen["score"],
                "score_rejected": rejected["score"],
            }
        return
    for sample in samples if form == "messages" else selection.correct(samples, left_out):
        given, added = _split(sample, prompt, opening_tag)
        yield {
            "messages": [*given, *added],
            "id": sample["id"],
            "sample": sample["sample"],
            "score": selection.score_of(sample),
            "truncated": sample["finish_reason"] in ("length", "content_filter"),
            "prompt_truncated": bool(sample["prompt_truncated"]),
        }


def _split(sample: Row, prompt: Messages, opening_tag: str) -> tuple[Messages, Messages]:
    """Return the messages that a sample was given, and those that followed."""
    if MESSAGES not in sample:
        return prompt, [_reply(sample, opening_tag)]
    messages = json.loads(sample[MESSAGES])
    # The model may have been given a system message of its own.
    given = len(prompt) + (messages[0]["role"] == "system") - (prompt[0]["role"] == "system")
    return messages[:given], messages[given:]


def _reply(sample: Row, opening_tag: str) -> dict[str, str]:
    """If the chat template opened the reasoning, the reply gets that opening back."""
    _, tag, space = sample["prompt"].rpartition(opening_tag)
    opening = tag + space if tag and not space.strip() else ""
    # The space that follows a prompt is dropped, but not the indentation of code.
    content = re.sub(r"\A(?:\s*\n| (?=\S))", "", opening + sample["response"]).rstrip()
    return {"role": "assistant", "content": content}


def _check_outcomes(form: str, outcomes: set[str | None]) -> None:
    if form != "messages" and outcomes - {"refused"} == {None}:
        raise EvalmakeError(f"`export: {form}` needs a scorer. Name one, or export `messages`")
    if form == "correct" and "graded" in outcomes and not outcomes & {"correct", "wrong"}:
        raise EvalmakeError(
            "`export: correct` needs a first scorer that says right or wrong, but this one "
            "grades on a scale. Export `pairs`, or export `messages` and filter by `score`"
        )
