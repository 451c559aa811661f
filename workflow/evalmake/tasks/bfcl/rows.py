"""Join BFCL's questions to their accepted answers, and put its schemas in JSON Schema's words."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalmake.system.tables import Row
from evalmake.tasks.conversation.published import Published, read_lines
from evalmake.tasks.items import Fetched, ItemSummary

# Each category's name in the published files, and digests of its questions and its answers.
CATEGORIES = {
    "simple": ("simple", "5a4c96a905dcd5d208684cc2eaf8eb0d", "81af2bd87c04569f5423cb65cc3eb7a5"),
    "multiple": (
        "multiple_function",
        "9be990318b529bde860c352a69e15963",
        "353ce21b5f7e90fde9fafa79bd6763b8",
    ),
    "parallel": (
        "parallel_function",
        "9569dbe2db31f4b294ed15e4dcbadd96",
        "34f6f55d1d62f2199d6ae79eef04b769",
    ),
    "parallel_multiple": (
        "parallel_multiple_function",
        "419bf4d7891aeccb8b83f808aefba62f",
        "7d6c3b185f492babd5985f132de9f2b6",
    ),
    "relevance": ("relevance", "62f0ccf143cbc6bacd53099701673294", None),
}
_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


def _files() -> Iterator[tuple[str, tuple[str, str]]]:
    for category, (title, questions, answers) in CATEGORIES.items():
        file = f"gorilla_openfunctions_v1_test_{title}.json"
        yield f"{category}.jsonl", (file, questions)
        if answers:
            yield f"{category}_answers.jsonl", (f"possible_answer/{file}", answers)


PUBLISHED = Published(
    "bfcl",
    "https://raw.githubusercontent.com/ShishirPatil/gorilla/de8307b4"
    "/berkeley-function-call-leaderboard/data",
    dict(_files()),
)


def download(settings: dict[str, Any], folder: str | None) -> Fetched:
    return PUBLISHED.fetch(folder)


def prepare(settings: dict[str, Any], folder: Path, table: Path) -> ItemSummary:
    return PUBLISHED.write_items(rows(folder), settings, table)


def rows(folder: Path) -> Iterator[Row]:
    for category, (*_, has_answers) in CATEGORIES.items():
        answers = read_lines(folder / f"{category}_answers.jsonl") if has_answers else []
        truths = {answer["id"]: answer["ground_truth"] for answer in answers}
        for row in read_lines(folder / f"{category}.jsonl"):
            functions = row["function"] if isinstance(row["function"], list) else [row["function"]]
            names = [function["name"] for function in functions]
            yield row | {
                "category": category,
                "function": [f | {"parameters": _schema(f["parameters"])} for f in functions],
                "calls": _calls(truths[row["id"]], names) if has_answers else [],
            }


def _calls(truth: dict[str, Any], names: list[str]) -> list[Row]:
    """Return the accepted calls. The files number a function that is called twice: `f_1` or `f 1`.

    One answer leaves out a function's module, and another has an argument outside its call's brace.
    """
    calls: list[Row] = []
    for written, arguments in truth.items():
        if isinstance(arguments, list):
            next(iter(calls[-1].values()))[written] = arguments
            continue
        bare = written if written in names else re.sub(r"[ _]\d+$", "", written)
        name = bare if bare in names else next(n for n in names if n.endswith(f".{bare}"))
        calls.append({name: arguments})
    return calls


def _schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {
        key: _TYPES.get(part, part) if key == "type" and isinstance(part, str) else _schema(part)
        for key, part in schema.items()
    }
