"""An item's choices, and which of them is right."""

import ast
import json
from typing import Any

from evalmake.system.digests import digest
from evalmake.system.templates import LETTERS, TemplateMistake


def as_list(key: str, value: Any) -> list[Any]:
    """A list, also where a CSV cell holds one as JSON or as Python prints it."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            try:
                value = parse(value.strip())
                break
            except (ValueError, SyntaxError, RecursionError, MemoryError):
                continue
    if not isinstance(value, list | tuple) or not value:
        raise TemplateMistake(key, f"must give a list that is not empty, but gives {value!r:.80}")
    return list(value)


def choice_texts(values: list[Any]) -> list[str]:
    """Empty cells at the end belong to a question with fewer choices than the table has columns."""
    texts = ["" if value is None else str(value) for value in values]
    while texts and not texts[-1]:
        texts.pop()
    if not 2 <= len(texts) <= len(LETTERS):
        raise TemplateMistake("choices", f"must give 2 to 26 choices, but gives {values!r:.80}")
    return texts


def choice_index(target: str, count: int) -> int:
    """A letter, or an index from 0. Never the option's text, which could be either of those."""
    bare = target.strip().strip("().").upper()
    number = bare.removesuffix(".0")
    if bare in LETTERS[:count]:
        return LETTERS.index(bare)
    if number in map(str, range(count)):
        return int(number)
    raise TemplateMistake(
        "target",
        f"gives {target!r:.60}, but must be a letter from A to {LETTERS[count - 1]} or an index "
        f'from 0 to {count - 1}. For an option\'s text, write "{{{{ choices.index(answer) }}}}"',
    )


def shuffled_order(seed: int, item_id: str, count: int) -> list[int]:
    """The original index of the choice at each position."""
    return sorted(range(count), key=lambda index: digest("choices", seed, item_id, index))
