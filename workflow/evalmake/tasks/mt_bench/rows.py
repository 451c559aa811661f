"""Make a row for each of MT-Bench's turns, with the prompt that its judge is given."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalmake.system.tables import Row
from evalmake.system.templates import Fields
from evalmake.tasks.conversation.published import Published, read_lines
from evalmake.tasks.items import Fetched, ItemSummary

PUBLISHED = Published(
    "mt_bench",
    "https://raw.githubusercontent.com/lm-sys/FastChat/587d5cfa1609a43d192cedb8441cac3c17db105d"
    "/fastchat/llm_judge/data",
    {
        "questions.jsonl": ("mt_bench/question.jsonl", "072fb54aa58ebdc33e9823f6e8e8a009"),
        "references.jsonl": (
            "mt_bench/reference_answer/gpt-4.jsonl",
            "7539f6406aff1342d9871ac31020afa3",
        ),
        "judge_prompts.jsonl": ("judge_prompts.jsonl", "70ef4fee0b33354119a7473963a929b5"),
    },
)
_TEMPERATURES = {"writing": 0.7, "roleplay": 0.7, "stem": 0.1, "humanities": 0.1}  # or else 0
_ANSWER = re.compile(r"\{answer(?:_\d)?\}")


def download(settings: dict[str, Any], folder: str | None) -> Fetched:
    return PUBLISHED.fetch(folder)


def prepare(settings: dict[str, Any], folder: Path, table: Path) -> ItemSummary:
    return PUBLISHED.write_items(rows(folder), settings, table, _sampling)


def rows(folder: Path) -> Iterator[Row]:
    """`judge_prompt` has the pieces of text that lie around the model's answers."""
    prompts = {row["name"]: row for row in read_lines(folder / "judge_prompts.jsonl")}
    references = {
        row["question_id"]: row["choices"][0]["turns"]
        for row in read_lines(folder / "references.jsonl")
    }
    for row in read_lines(folder / "questions.jsonl"):
        number, turns = row["question_id"], row["turns"]
        texts = {"question": turns[0], "question_1": turns[0], "question_2": turns[1]}
        texts |= {f"ref_answer_{n}": text for n, text in enumerate(references.get(number, ()), 1)}
        name = "single-math-v1" if number in references else "single-v1"
        for turn, prompt in enumerate((prompts[name], prompts[f"{name}-multi-turn"]), 1):
            pieces = _ANSWER.split(prompt["prompt_template"])
            yield {
                "id": f"{number}-{turn}",
                "question_id": number,
                "category": row["category"],
                "turn": turn,
                "questions": turns[:turn],
                "judge_system": prompt["system_prompt"],
                "judge_prompt": [piece.format(**texts) for piece in pieces],
            }


def _sampling(row: Fields) -> dict[str, Any]:
    """A question's two rows share their seeds, and so their first answer."""
    temperature = _TEMPERATURES.get(row["category"], 0.0)
    return {"temperature": temperature, "seeded_as": str(row["question_id"])}
