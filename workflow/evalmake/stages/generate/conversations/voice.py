"""Speak to one model: messages become a request, and its answer becomes a message."""

import json
from dataclasses import replace
from typing import Any

from evalmake.models.resolved import ResolvedModel
from evalmake.scorers.answers.reasoning import after_reasoning
from evalmake.stages.render.encoder import Encoder, ServerEncoder
from evalmake.store.keys import packed, request_key, tokens_digest
from evalmake.store.requests import Decoding, Generation, Request
from evalmake.tasks.conversation import tool_formats
from evalmake.tasks.conversation.messages import THOUGHT_KEYS
from evalmake.tasks.conversation.script import Message, Style, Tool
from evalmake.tasks.conversation.tools import served_name


class MalformedCall(Exception):
    """The model began a call that cannot be read."""


class Voice:
    """A served model has no `tokenizer`."""

    def __init__(self, model: ResolvedModel, tokenizer: Any, style: Style, salt: str) -> None:
        self._model, self._identity, self._style, self.salt = model, model.identity, style, salt
        template = style.chat_template, style.chat_template_args
        self.encoder = (
            ServerEncoder(style.mode) if model.served else Encoder(tokenizer, style.mode, *template)
        )
        # A chat API starts a new message, whatever the last one was.
        self.can_continue = not (model.served and self.encoder.chat)
        self._parser = None
        if style.tool_format:
            self._parser = tool_formats.response_template(style.tool_format, tokenizer)

    def prompt(self, messages: list[Message], tools: list[Tool]) -> str:
        """A chat template decides what becomes of earlier reasoning. A server is sent none."""
        if self._model.served:
            messages = [{k: v for k, v in m.items() if k not in THOUGHT_KEYS} for m in messages]
        return self.encoder.text(messages, tools)

    def request(
        self, prompt: str, tokens: list[int], decoding: Decoding, seed: int | None
    ) -> Request | None:
        """Return the request for a turn, or None if its prompt leaves no room in the context."""
        room, tags = self._model.context - len(tokens), self._style.reasoning_tags
        if room < max(decoding.min_tokens, 1):
            return None
        decoding = replace(decoding, max_tokens=min(decoding.max_tokens or room, room))
        if decoding.stop and prompt.rstrip().endswith(tags[0]):
            decoding = replace(decoding, reasoning_tags=tags, reasoning_opened=True)
        key = request_key(self.salt, self._identity, tokens_digest(packed(tokens)), decoding, seed)
        return Request(key, tokens, decoding, seed, self._model.folders.adapter)

    def read(
        self, prompt: str, answer: Generation, tools: list[Tool], calls_before: int
    ) -> Message:
        """Return an answer as the assistant's message. Raises `MalformedCall`.

        A call's id is its number in the conversation, in the nine characters that Mistral asks for.
        """
        message = self._without_calls(prompt, answer.text)
        try:
            calls = [_served_call(call, tools) for call in answer.tool_calls or ()]
            if self._parser:
                message, calls = self._parsed(prompt, answer.text, message, tools)
            calls = [_checked(call) for call in calls]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise MalformedCall(str(error).partition("\n")[0][:200]) from None
        if calls:
            message["tool_calls"] = [
                {"id": f"call{number:05}", "type": "function", "function": call}
                for number, call in enumerate(calls, calls_before + 1)
            ]
        return message

    def _without_calls(self, prompt: str, text: str) -> Message:
        opening, closing = self._style.reasoning_tags
        content = after_reasoning(text, opening, closing, prompt) or ""
        thought = text[: text.rfind(content)].strip().removeprefix(opening).removesuffix(closing)
        if not thought.strip():
            return {"role": "assistant", "content": content}
        return {
            "role": "assistant",
            "content": content.lstrip("\n"),
            "reasoning_content": thought.strip(),
        }

    def _parsed(
        self, prompt: str, text: str, message: Message, tools: list[Tool]
    ) -> tuple[Message, list[Any]]:
        """A call that is only thought about is none, so the parser never sees reasoning as text."""
        assert self._parser
        parse, fields = self.encoder.tokenizer.parse_response, self._parser["fields"]
        if self._style.tool_format == tool_formats.OWN and fields.keys() & THOUGHT_KEYS:
            found = parse(text, self._parser, prefix=prompt, tools=tools)
        elif fields.keys() & THOUGHT_KEYS:
            found = parse(text, self._parser, prefix="", tools=tools)
        else:
            # JSON has its own types, and a wrong one is the model's mistake. Markup has none.
            is_typed = all(field.get("content") != "xml-inline" for field in fields.values())
            schemas = None if is_typed else tools
            found = message | {"content": ""}
            found |= parse(message["content"], self._parser, prefix="", tools=schemas)

        content = found.get("content", "").strip()
        if mark := next((mark for mark in tool_formats.CALL_MARKS if mark in content), None):
            raise ValueError(f"no call follows {mark}")
        thoughts = {key: found[key] for key in THOUGHT_KEYS if found.get(key)}
        if found.get("thinking") and content and found.get("tool_calls"):
            # gpt-oss's template takes only one of the two beside a call.
            thoughts["thinking"], content = f"{thoughts['thinking']}\n{content}", ""
        calls = [c["function"] for key in found if key.startswith("tool_calls") for c in found[key]]
        return {"role": "assistant", "content": content, **thoughts}, calls


def _served_call(call: dict[str, str], tools: list[Tool]) -> dict[str, str]:
    names = {served_name(tool["function"]["name"]): tool["function"]["name"] for tool in tools}
    return call | {"name": names.get(call["name"], call["name"])}


def _checked(call: Any) -> dict[str, Any]:
    if not (isinstance(call, dict) and call.get("name") and isinstance(call["name"], str)):
        raise ValueError("a call has no name")
    if "arguments" not in call and len(call) > 1:
        raise ValueError(f"the call of {call['name']} has no `arguments`")
    arguments = call.get("arguments", {})
    if isinstance(arguments, str):
        arguments = json.loads(arguments.strip() or "{}")
    if not isinstance(arguments, dict):
        raise ValueError(f"the arguments of {call['name']} are not a mapping")
    checked = {"name": call["name"], "arguments": arguments}
    json.dumps(checked, ensure_ascii=False, allow_nan=False).encode()  # It must be fit to store.
    return checked
