"""What scorers share that take a whole text as the answer."""

from evalmake.errors import EvalmakeError
from evalmake.system.tables import Row


def graded(response: Row, answer: str, score: float, rule: str) -> Row:
    """`answer` is the part of the response that was scored. If it is empty, it is unparsed."""
    if answer:
        return {"extracted": answer, "score": score, "outcome": "graded", "rule": rule}
    cause = "unfinished-reasoning" if response["answer"] is None else "empty"
    return {"extracted": None, "score": score, "outcome": "unparsed", "rule": cause}


def references(item: Row) -> list[str]:
    """The texts that an item's responses are compared with."""
    if found := [target.strip() for target in item["targets"] if target.strip()]:
        return found
    raise EvalmakeError(
        f"item {item['id']} has no reference text. Mend its `target`, or drop the row"
    )
