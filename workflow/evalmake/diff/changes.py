"""Say what changed in a cell's protocol."""

import difflib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from evalmake.stages.report.protocol import Protocol
from evalmake.store.requests import DEFAULTS

_HASHED_PARTS = {
    "weights": "the weights",
    "adapter": "the adapter",
    "config": "the model's config",
    "tokenizer": "the tokenizer",
    "code": "the model's code",
}
_FILES = {"data": "the data", "fewshot.data": "the examples' data"}
_MOST_LINES, _WIDTH, _CONTEXT = 6, 90, 20


def protocol_changes(before: Protocol, after: Protocol) -> Iterator[str]:
    """Yield a line for each difference. What is unknown of either run is not compared."""
    if (before.decoding is None) != (after.decoding is None):
        yield f"the answers {'were' if before.decoding is None else 'are now'} made elsewhere"
    elif before.decoding is not None and after.decoding is not None:
        for name, old, new in _differences(before.identity, after.identity):
            yield (
                f"{_HASHED_PARTS[name]} changed" if name in _HASHED_PARTS else _line(name, old, new)
            )
        if before.identity.get("engine") == after.identity.get("engine"):
            yield from _lines(before, after, "engines")
        yield from _lines(before, after, "kind", "mode")
        if before.framing is not None and after.framing is not None:
            yield from (_line(*each) for each in _differences(before.framing, after.framing))
        for name, old, new in _differences(DEFAULTS | before.decoding, DEFAULTS | after.decoding):
            is_limit = name == "max_tokens"
            yield _line(name, *((old or "context", new or "context") if is_limit else (old, new)))
    for name in ("shots", "seed", "samples"):
        if None not in (getattr(before, name), getattr(after, name)):
            yield from _lines(before, after, name)
    if before.scorers and after.scorers:
        yield from _lines(before, after, "limit", "task_version")
        if before.scorer != after.scorer:
            yield f"scorer: {before.scorer} -> {after.scorer}"
        elif before.scorers != after.scorers:
            yield "a scorer's options changed"
    for name, old, new in _differences(before.hashes, after.hashes):
        if old and new:
            yield f"{_file_name(name)} changed"


def changed_lines(before: str, after: str) -> list[str]:
    """Return the first few lines that differ between two prompts, each with - or +."""
    old, new = before.split("\n"), after.split("\n")
    lines = []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal":
            same = _common_length(old[a], new[c]) if kind == "replace" else 0
            start = same - _CONTEXT if same > _WIDTH - _CONTEXT else 0
            lines += _marked("-", old[a:b], start) + _marked("+", new[c:d], start)
    return lines[:_MOST_LINES] + ["…"] * (len(lines) > _MOST_LINES)


def _common_length(old: str, new: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _marked(sign: str, lines: list[str], start: int) -> list[str]:
    """Return at most three of the lines, cut to fit. The first is shown from `start`."""
    shown = [("…" + line[start:]) if start and not at else line for at, line in enumerate(lines)]
    cut = [line if len(line) <= _WIDTH else line[:_WIDTH] + "…" for line in shown[:3]]
    if len(lines) > 3:
        cut[2] = f"(and {len(lines) - 2:,} more lines)"
    return [f"{sign} {line}" for line in cut]


def _file_name(key: str) -> str:
    if key.startswith("judge "):
        return f"the {key}"
    if key.startswith(("scorer.", "transform")):
        return f"the code of the {key.partition('.')[0].partition(':')[0]}"
    return _FILES.get(key, f"`{key}`")


def _lines(before: Protocol, after: Protocol, *names: str) -> Iterator[str]:
    for name in names:
        if (old := getattr(before, name)) != (new := getattr(after, name)):
            yield _line(name, old, new)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    for name in {**old, **new}:
        if _shown(old.get(name)) != _shown(new.get(name)):
            yield name, old.get(name), new.get(name)


def _line(name: str, old: Any, new: Any) -> str:
    return f"{name}: {_shown(old):.200} -> {_shown(new):.200}"


def _shown(value: Any) -> str:
    if value is None:
        return "unset"
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )
