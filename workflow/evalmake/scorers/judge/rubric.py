"""Turn a cell's responses into the items that a judge is asked."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import after_reasoning
from evalmake.system.tables import Row, read_table_rows
from evalmake.system.templates import Template, TemplateMistake
from evalmake.tasks.conversation.messages import transcript


def judged_id(response: Row) -> str:
    """Return the id under which a judge is asked about one sample."""
    return f"{response['id']}#{response['sample']}"


def judged_items(
    rubric: str, items: Path, responses: Path, tags: Sequence[str], system: str | None = None
) -> Iterator[Row]:
    """One for each sample, in order. The judge sees only what follows the reasoning."""
    template, (opening, closing) = Template("rubric", rubric), tags
    own_system = None if system is None else Template("system", system)
    rows = read_table_rows(responses, ["id", "sample", "prompt", "response", "conversation"])
    by_item = groupby(rows, key=lambda row: row["id"])
    for item, (item_id, own) in zip(read_table_rows(items), by_item, strict=True):
        if item_id != item["id"]:
            raise EvalmakeError(f"{responses} is out of date. Delete it, and run again")
        fields, target = json.loads(item["fields"]), "\n".join(item["targets"])
        asked = json.loads(item["messages"])[-1]["content"]
        for row in own:
            answer = after_reasoning(row["response"], opening, closing, row["prompt"]) or ""
            shown = {"response": answer.strip(), "target": target, "asked": asked}
            if row["conversation"]:
                shown |= _conversation_parts(json.loads(row["conversation"]))
            try:
                text = template.text(fields, **shown)
                told = own_system and own_system.text(fields)
            except TemplateMistake as error:
                raise EvalmakeError(f"item {item['id']}: the judge's {error}") from None
            yield {
                "id": judged_id(row),
                "fields": "{}",
                "messages": json.dumps([{"role": "user", "content": text}], ensure_ascii=False),
                "system": told,
                "shots": [],
                "choices": [],
                "targets": [],
            }


def _conversation_parts(course: Row) -> Row:
    """Return what a rubric can show of a conversation."""
    added = course["messages"][course["given"] :]
    responses = [message["content"].strip() for message in added if message["role"] == "assistant"]
    asked = [message["content"] for message in course["messages"] if message["role"] == "user"]
    return {
        "response": responses[-1] if responses else "",
        "all_responses": responses,
        "all_messages": transcript([*course["messages"][: course["given"]][-1:], *added], False),
        "asked": asked[-1] if asked else "",
    }
