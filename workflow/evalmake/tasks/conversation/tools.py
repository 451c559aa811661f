"""Tools' schemas, in OpenAI's form."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from evalmake.tasks.conversation.script import Tool

PYTHON_TOOL: Tool = {
    "type": "function",
    "function": {
        "name": "python",
        "description": "Run a Python program, and get what it prints. Each program starts afresh.",
        "parameters": {
            "type": "object",
            "properties": {"code": {"type": "string", "description": "The program."}},
            "required": ["code"],
        },
    },
}


def as_tools(value: Any) -> list[Tool]:
    """Return one schema or several, which may be JSON text, as a list. Raises ValueError.

    A schema may lack the wrapping `{"type": "function", "function": ...}`.
    """
    if isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value.strip() or "[]")
    tools: list[Tool] = []
    for each in value if isinstance(value, list | tuple) else [] if value is None else [value]:
        function = each.get("function", each) if isinstance(each, dict) else None
        if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
            raise ValueError(f"each tool needs a schema with a `name`, unlike {each!r:.80}")
        function = {key: part for key, part in function.items() if key != "type"}
        if not isinstance(function.get("parameters", {}), dict):
            raise ValueError(f"the `parameters` of {function['name']} must be a JSON schema")
        tools.append({"type": "function", "function": function})
    for name, count in Counter(tool["function"]["name"] for tool in tools).items():
        if count > 1:
            raise ValueError(f"{count} tools are called {name}")
    return tools


def served_name(name: str) -> str:
    """Return a tool's name in the characters that OpenAI's API allows."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)
