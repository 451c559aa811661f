"""Read the models or the tasks that a user asks to compare."""

from collections.abc import Sequence

from evalmake.config.section import is_among
from evalmake.errors import EvalmakeError, suggest


def paired_names(
    kind: str, words: Sequence[str], before: Sequence[str], after: Sequence[str]
) -> dict[str, str]:
    """Return each earlier name with its later one. `before` and `after` are the runs' names.

    A word is a name, `BEFORE=AFTER`, or a sweep or a varied task, which stands for all of its own.
    """
    pairs = dict.fromkeys(pair for word in words for pair in _pairs(kind, word, before, after))
    if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
        raise EvalmakeError(f"a name may be in only one pair, unlike in {', '.join(words)}")
    return dict(pairs.keys())


def _pairs(
    kind: str, word: str, before: Sequence[str], after: Sequence[str]
) -> list[tuple[str, str]]:
    old, new = ([name for name in side if is_among(name, [word])] for side in (before, after))
    if old and new:
        return [(name, name) for name in (*old, *new)]
    if old or new:
        raise _lacks("after", kind, word, after) if old else _lacks("before", kind, word, before)
    # A name may have an = of its own, as gsm8k@fewshot.n=5 does.
    splits = [(word[:at], word[at + 1 :]) for at, letter in enumerate(word) if letter == "="]
    first, second = max(
        [(word, word), *splits], key=lambda pair: (pair[0] in before) + (pair[1] in after)
    )
    if first not in before:
        raise _lacks("before", kind, first, before)
    if second not in after:
        raise _lacks("after", kind, second, after)
    return [(first, second)]


def _lacks(side: str, kind: str, name: str, known: Sequence[str]) -> EvalmakeError:
    return EvalmakeError(f"the run {side} has no {kind} '{name}'. {suggest(name, known)}")
