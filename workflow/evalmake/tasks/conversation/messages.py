"""A conversation's messages: as an environment gives them, as a server takes them, and as text."""

import json
from collections.abc import Sequence
from typing import Any

from evalmake.tasks.conversation.script import Message, Tool
from evalmake.tasks.conversation.tools import served_name

THOUGHT_KEYS = ("reasoning_content", "thinking")


def calls_of(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Return the name and the arguments of every call in the messages."""
    return [call["function"] for message in messages for call in message.get("tool_calls", ())]


def checked_reply(returned: Any, asked: Message) -> list[Message] | None:
    """Return what a `step` gave for the message `asked`, completed. Raises ValueError.

    Results that name no call answer the open calls in their order.
    """
    if returned is None or returned == []:
        return None
    messages = returned if isinstance(returned, list) else [returned]
    for message in messages:
        if not (isinstance(message, dict) and {"role", "content"} <= message.keys()):
            raise ValueError(
                "`step` must return None, or messages with `role` and `content`, "
                f"but gave {message!r:.80}"
            )
    if messages[-1]["role"] == "assistant":
        raise ValueError("the last message that `step` returns cannot be the assistant's")

    names = {call["id"]: call["function"]["name"] for call in asked.get("tool_calls", ())}
    named = [message.get("tool_call_id") for message in messages]
    open_calls = (id_ for id_ in names if id_ not in named)
    for message in messages:
        if not isinstance(message["content"], str):
            message["content"] = json.dumps(message["content"], ensure_ascii=False)
        if message["role"] == "tool":
            id_ = message["tool_call_id"] = message.get("tool_call_id") or next(open_calls, None)
            if not isinstance(id_, str) or id_ not in names:
                raise ValueError("`step` returned a tool's result for a call that was not made")
            message.setdefault("name", names[id_])
    return messages


def for_server(messages: Sequence[Message], tools: Sequence[Tool]) -> dict[str, Any]:
    """Return the fields `messages` and `tools` of a request to a server."""

    def renamed(holder: dict[str, Any], **changes: str) -> dict[str, Any]:
        function = holder["function"]
        return holder | {"function": function | {"name": served_name(function["name"])} | changes}

    def as_text(arguments: Any) -> str:
        return arguments if isinstance(arguments, str) else json.dumps(arguments)

    sent = []
    for message in messages:
        own = dict(message)
        if own["role"] == "tool":
            own.pop("name", None)
        if calls := own.get("tool_calls"):
            own["tool_calls"] = [
                renamed(call, arguments=as_text(call["function"]["arguments"])) for call in calls
            ]
        sent.append(own)
    return {"messages": sent, "tools": [renamed(tool) for tool in tools]}


def call_text(call: dict[str, Any]) -> str:
    """Return a call as `name(argument=value, ...)`."""
    pairs = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in call["arguments"].items())
    return f"{call['name']}({', '.join(pairs)})"


def transcript(messages: Sequence[Message], with_reasoning: bool = True) -> str:
    """Return the messages as text for a person or a judge to read."""
    parts = []
    for message in messages:
        role = message["role"]
        thought = next(filter(None, map(message.get, THOUGHT_KEYS)), None)
        if thought and with_reasoning:
            parts.append(f"[{role} reasons]\n{thought}")
        if message["content"] or not (thought or message.get("tool_calls")):
            title = f"{message.get('name', role)} returns" if role == "tool" else role
            parts.append(f"[{title}]\n{message['content']}")
        parts += (f"[{role} calls]\n{call_text(call)}" for call in calls_of([message]))
    return "\n\n".join(parts)
