"""Put an item's parts together: system prompt, prefix, worked examples and the question."""

import json
from collections.abc import Sequence

from evalmake.errors import EvalmakeError
from evalmake.stages.render.arrangement import Arrangement
from evalmake.system.tables import Row

Messages = list[dict[str, str]]


def conversation(item: Row, shots: Sequence[Sequence[str]], how: Arrangement) -> Messages:
    """The messages to send. In the modes completion and qa there is exactly one."""
    turns: Messages = json.loads(item["messages"])
    own_system = turns.pop(0)["content"] if turns[0]["role"] == "system" else None
    system = own_system if item["system"] is None else item["system"]
    if not turns or (len(turns) > 1 and how.mode != "chat"):
        raise EvalmakeError(
            f"item {item['id']} has {len(turns)} messages besides the system's. "
            "It needs one, or `mode: chat` for several"
        )
    if how.shots_as_turns and how.mode == "chat":
        pairs = (zip(("user", "assistant"), shot, strict=True) for shot in shots)
        turns[:0] = [{"role": role, "content": text} for pair in pairs for role, text in pair]
    else:
        worked = [q + how.after_example(q, a) for q, a in shots]
        turns[0]["content"] = how.separator.join([*worked, turns[0]["content"]])
    turns[0]["content"] = (item["prefix"] or "") + turns[0]["content"]
    if system and how.mode == "chat":
        return [{"role": "system", "content": system}, *turns]
    if system:
        turns[0]["content"] = f"{system}\n\n{turns[0]['content']}"
    return turns
