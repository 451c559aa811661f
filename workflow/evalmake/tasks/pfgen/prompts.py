"""The benchmark's prompts and seeds, byte for byte."""

import hashlib
import re
import warnings
from collections.abc import Sequence

from evalmake.errors import EvalmakeError, suggest

MODES = ("completion", "qa", "chat")
_ESCAPES = re.compile(r"(?:\\[\x00-\x7f][\x00-\x5b\x5d-\x7f]*)+")
_QA = "例と同様の文体及び文字数で、質問に1行で答えてください。"
_CHAT = "例と同様の文体及び文字数で、ユーザの質問に1行で答えてください。"


def messages(
    question: str,
    pairs: Sequence[Sequence[str]],
    mode: str,
    trial: int,
    examples: int = 20,
    prefix: str = "",
    seed: str = "",
) -> list[dict[str, str]]:
    """One user message, or in the mode chat a system message and a user message.

    `pairs` is the pool of (question, answer) examples, and may hold the question itself.
    `trial` counts from 1. Backslash escapes in `prefix` are interpreted.
    """
    if mode not in MODES:
        raise EvalmakeError(f"pfgen has no mode '{mode}'. {suggest(mode, MODES)}")
    others = [pair for pair in pairs if pair[0] != question]
    if examples > len(others):
        raise EvalmakeError(
            f"pfgen was asked for {examples} examples, but has only {len(others)} other "
            f"questions to take them from. Set `fewshot.n` to at most {len(others)}"
        )
    others.sort(key=lambda pair: sha1(f"{seed}::{trial}::{pair[0]}"))
    worked = "\n\n".join(f"Q: {asked}\nA: {answer}" for asked, answer in others[:examples])
    block = f"## 回答例\n{worked}" if worked else "## 回答例"
    prefix = unescaped(prefix)
    if mode == "completion":
        return [{"role": "user", "content": f"{prefix}{block}\n\nQ: {question}\nA:"}]
    if mode == "qa":
        return [{"role": "user", "content": f"{prefix}{_QA}\n\n{block}\n\n## 質問\nQ: {question}"}]
    return [
        {"role": "system", "content": f"{prefix}{_CHAT}\n\n{block}"},
        {"role": "user", "content": f"Q: {question}"},
    ]


def stop_strings(mode: str) -> list[str]:
    """The benchmark also stops at the text of the tokenizer's BOS and EOS, which is not here."""
    return ["Q:", "\n\n"] if mode == "completion" else ["Q:"]


def trial_seed(seed: str, trial: int) -> int:
    """The sampling seed that all questions of a trial share."""
    return int(sha1(f"{seed}::{trial}"), 16) % 2**31


def unescaped(prefix: str) -> str:
    """Interpret Python's backslash escapes. Other text, ASCII or not, stays as it is."""
    try:
        with warnings.catch_warnings(action="ignore"):  # an unknown escape keeps its backslash
            return _ESCAPES.sub(lambda run: run[0].encode().decode("unicode_escape"), prefix)
    except UnicodeDecodeError as error:
        raise EvalmakeError(
            f"the prefix {prefix!r} has a broken escape ({error.reason}). "
            "Write a backslash that is meant as itself twice"
        ) from None


def sha1(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()
