"""Turn a cell's responses into the items that a judge is asked."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from evalmake.errors import EvalmakeError
from evalmake.scorers.answers import after_reasoning
from evalmake.system.tables import Row, read_table_rows
from evalmake.system.templates import Template, TemplateMistake


def judged_id(response: Row) -> str:
    """Return the id under which a judge is asked about one sample."""
    return f"{response['id']}#{response['sample']}"


def judged_items(rubric: str, items: Path, responses: Path, tags: Sequence[str]) -> Iterator[Row]:
    """One for each sample, in order. The judge sees only what follows the reasoning."""
    template, (opening, closing) = Template("rubric", rubric), tags
    rows = read_table_rows(responses, ["id", "sample", "prompt", "response"])
    by_item = groupby(rows, key=lambda row: row["id"])
    for item, (item_id, own) in zip(read_table_rows(items), by_item, strict=True):
        if item_id != item["id"]:
            raise EvalmakeError(f"{responses} is out of date. Delete it, and run again")
        fields, target = json.loads(item["fields"]), "\n".join(item["targets"])
        asked = json.loads(item["messages"])[-1]["content"]
        for row in own:
            answer = after_reasoning(row["response"], opening, closing, row["prompt"]) or ""
            try:
                text = template.text(fields, response=answer.strip(), target=target, asked=asked)
            except TemplateMistake as error:
                raise EvalmakeError(f"item {item['id']}: the judge's {error}") from None
            yield {
                "id": judged_id(row),
                "fields": "{}",
                "messages": json.dumps([{"role": "user", "content": text}], ensure_ascii=False),
                "shots": [],
                "choices": [],
                "targets": [],
            }
