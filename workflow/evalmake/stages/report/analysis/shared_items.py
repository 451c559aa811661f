"""Recognise the items that two tasks have in common, whatever their prompts and ids."""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

from evalmake.stats.sharing import Sharing, find_sharing
from evalmake.system.digests import digest
from evalmake.system.layout import Layout
from evalmake.system.tables import Row, read_table_rows

_PARALLEL = 0.9  # Of unrelated tasks' items with one id, far fewer than this have one target.


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    cluster: str | None
    target: str  # a hash
    contents: list[Hashable]  # Items of two tasks that have any of these in common are the same.


def read_items(layout: Layout, task: str) -> list[Item]:
    """Return a task's items. Each is known by its whole row of data, and by its question."""
    columns = ["id", "cluster", "targets", "fields", "messages"]
    found = [
        (row["id"], row["cluster"], digest(row["targets"]), *_row_and_question(row))
        for row in read_table_rows(layout.table("prepare", task), columns)
    ]
    questions, copies, items = Counter(each[-1] for each in found), Counter[str](), []
    for name, cluster, target, row, question in found:
        copies[row] += 1
        # Text that several items have, such as a passage, is not their question.
        own = [question] if question and questions[question] == 1 else []
        items.append(Item(name, cluster, target, [(row, copies[row]), *own]))
    return items


def count_shared(items: Sequence[Item], others: Sequence[Item]) -> int:
    """Return how many of some items are among the others."""
    known = {content for item in others for content in item.contents}
    return sum(not known.isdisjoint(item.contents) for item in items)


def sharing_of(tasks: Sequence[Sequence[Item]]) -> Sharing:
    """Return which items are not independent: the same ones, translations, and a cluster's."""
    labels = [
        [[*item.contents, *([(number, item.cluster)] if item.cluster else [])] for item in items]
        for number, items in enumerate(tasks)
    ]
    places = [{item.id: at for at, item in enumerate(items)} for items in tasks]
    for first, second in combinations(range(len(tasks)), 2):
        pairs = [(at, places[second][n]) for n, at in places[first].items() if n in places[second]]
        agreeing = sum(tasks[first][a].target == tasks[second][b].target for a, b in pairs)
        for a, b in pairs if agreeing >= _PARALLEL * len(pairs) else ():
            labels[second][b].append(labels[first][a][0])
    return find_sharing(labels)


def _row_and_question(item: Row) -> tuple[str, str | None]:
    """Return hashes of a row without its id, and of the longest of its texts that is asked."""
    fields = {k: v for k, v in json.loads(item["fields"]).items() if k.casefold() != "id"}
    asked = "\n".join(str(message["content"]) for message in json.loads(item["messages"] or "[]"))
    texts = [value.strip() for value in fields.values() if isinstance(value, str)]
    question = max((text for text in texts if text in asked or not asked), key=len, default="")
    row = digest(fields or item["id"])
    return row, digest(question.casefold().split()) if question else None
