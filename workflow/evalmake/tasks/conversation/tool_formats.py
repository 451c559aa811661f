"""How each family of models writes a call, as a template for transformers' response parser."""

from typing import Any

AUTO = "auto"
OWN = "tokenizer"  # the tokenizer's `response_template`

_NAMED = {"function": {"name": "{name}", "arguments": "{content}"}}
_LISTED = {
    "transform": {"function": {"name": "{name}", "arguments": "{arguments}"}},
    "transform_each": True,
}
_TEXT = {"repeats": True, "join": "\n"}
_JSON = {"repeats": True, "content": "json"}

# Each format's fields. All whose names begin with `tool_calls` hold calls.
FIELDS: dict[str, dict[str, Any]] = {
    "hermes": {
        "tool_calls": _JSON
        | {"open": "<tool_call>", "close": "</tool_call>", "transform": {"function": "{content}"}},
    },
    "qwen3_coder": {
        "tool_calls": {
            "open_pattern": r"<tool_call>\s*<function=(?P<name>[^>\n]+)>",
            "close_pattern": r"</function>\s*</tool_call>",
            "repeats": True,
            "content": "xml-inline",
            "content_args": {
                "tag_pattern": r"<parameter=(?P<key>[^>\n]+)>\n?(?P<value>.*?)\n?</parameter>",
                "value_parser": {"name": "text", "args": {"strip": False}},
            },
            "transform": _NAMED,
        },
    },
    "llama3": {
        "tool_calls": _JSON
        | {
            "open_pattern": r'(?:<\|python_tag\|>|^)\s*(?=\{\s*"(?:name|type)")',
            "transform": {
                "function": {"name": "{content.name}", "arguments": "{content.parameters}"}
            },
        },
    },
    "mistral": {
        "tool_calls": _JSON
        | {
            "open_pattern": r"\[TOOL_CALLS\](?P<name>[\w.-]+)(?:\[CALL_ID\]\w+)?\[ARGS\]",
            "close_pattern": r"(?=\[TOOL_CALLS\])",
            "transform": _NAMED,
        },
        "tool_calls_listed": {"open_pattern": r"\[TOOL_CALLS\]\s*(?=\[)", "content": "json"}
        | _LISTED,
    },
    "harmony": {
        "thinking": _TEXT | {"open": "<|channel|>analysis<|message|>", "close": "<|end|>"},
        "content": _TEXT
        | {
            "open_pattern": r"<\|channel\|>(?:final|commentary)<\|message\|>",
            "close": ["<|end|>", "<|return|>"],
        },
        "tool_calls": _JSON
        | {
            "open_pattern": r"to=functions\.(?P<name>[\w.-]+).{0,60}?<\|message\|>",
            "close": "<|call|>",
            "transform": _NAMED,
        },
    },
    "gemma4": {
        "tool_calls": _JSON
        | {
            "open_pattern": r"<\|tool_call>call:(?P<name>[\w.-]+)",
            "close": "<tool_call|>",
            "content_args": {"unquoted_keys": True, "string_delims": [['<|"|>', '<|"|>']]},
            "transform": _NAMED,
        },
    },
    "pythonic": {
        "tool_calls": {
            "open_pattern": r"(?:<\|python_start\|>|^)\s*(?=\[\s*[\w.-]+\()",
            "close": "<|python_end|>",
            "content": "python-call-list",
        }
        | _LISTED,
    },
}

# What a chat template has if its model writes a format. The first that fits wins.
_SIGNS = {
    "harmony": ("<|channel|>", "<|call|>"),
    "gemma4": ("<|tool_call>",),
    "qwen3_coder": ("<tool_call>", "<function=", "<parameter="),
    "hermes": ("<tool_call>", "arguments"),
    "mistral": ("[TOOL_CALLS]",),
    "llama3": ("<|start_header_id|>", '"parameters"'),
}
# Text that is left over only where a call was begun and not understood.
CALL_MARKS = ("<tool_call>", "<|tool_call>", "[TOOL_CALLS]", "<|python_tag|>")


def format_of(chat_template: str) -> str | None:
    """Return the format that a chat template writes calls in, or None if it is none of ours."""
    if "<arg_key>" in chat_template:  # GLM has Hermes' tags around a markup of its own.
        return None
    fitting = (name for name, signs in _SIGNS.items() if all(s in chat_template for s in signs))
    return next(fitting, None)


def response_template(name: str, tokenizer: Any) -> dict[str, Any]:
    if name == OWN:
        return dict(tokenizer.response_template)
    # It is given the answer alone, so the anchor is never looked for.
    return {"start_anchor": "\0", "fields": {"content": _TEXT} | FIELDS[name]}
