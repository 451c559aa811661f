"""Messages to text to token ids, once, with the right special tokens."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.stages.render.conversation import Messages
from evalmake.tasks.conversation.messages import for_server
from evalmake.tasks.conversation.script import Tool

# Templates that print today's date would make new prompts every day. This is Llama 3.1's default.
FIXED_DATE = datetime(2024, 7, 26)
_MARK = "\x00evalmake\x00"


@cache
def _dated(template: str) -> str:
    """Shadow `strftime_now` with a macro, since transformers lets no function be passed in."""
    if "strftime_now" not in template:
        return template
    codes = [f"%{flag}{letter}" for letter in "aAbBcdeFHIjmMpSTwxXyYzZ" for flag in ("", "-")]
    steps = "".join(f"|replace({code!r}, {FIXED_DATE.strftime(code)!r})" for code in codes)
    return f"{{% macro strftime_now(format) %}}{{{{ format{steps} }}}}{{% endmacro %}}\n{template}"


def _in_parts(message: dict[str, Any]) -> dict[str, Any]:
    return message | {"content": [{"type": "text", "text": message["content"]}]}


class Encoder:
    """Plain text gets what the tokenizer puts in front, and nothing behind but for an encoder.

    In a chat the template alone decides, as it did in training. No prompt begins with two BOS.
    """

    def __init__(
        self,
        tokenizer: Any,
        mode: str,
        template: str | None,
        args: dict[str, Any],
        encoder_decoder: bool = False,
    ) -> None:
        self.tokenizer, self.chat = tokenizer, mode != "completion"
        self._template, self._args = template, args
        self.before_answer = ""  # follows a chat's prompt, where the answer is to come at once
        if self.chat and not (template or tokenizer.chat_template):
            raise EvalmakeError(
                f"`mode: {mode}` needs a chat template, and this model has none. "
                "Give the model a `chat_template`, or `tasks: [...]` that leave this task out. "
                "If the task has a `prompt` and no `messages`, `mode: completion` works too"
            )
        self._wants_parts = False
        if self.chat:
            with suppress(EvalmakeError):  # It may refuse this sample, and take real messages.
                sample = self.templated([{"role": "user", "content": _MARK}], asks=True)
                # Some multimodal templates read only lists of parts, and would drop plain text.
                self._wants_parts = _MARK not in sample
        self._bos = tokenizer.bos_token_id
        bare, dressed = self.plain(["a"])[0], tokenizer("a")["input_ids"]
        starts = (i for i in range(len(dressed)) if dressed[i : i + len(bare)] == bare)
        start = next(starts, 0)
        self.lead: list[int] = [] if self.chat else dressed[:start]
        self.trail: list[int] = dressed[start + len(bare) :] if encoder_decoder else []

    def text(self, messages: Messages, tools: Sequence[Tool] = ()) -> str:
        if not self.chat:
            return messages[0]["content"]
        if messages[-1]["role"] == "assistant":
            return self.templated(messages, continues=True)
        return self.templated(messages, asks=True, tools=tools) + self.before_answer

    @property
    def template_source(self) -> str:
        """Return the text of the template that is used, and of any that the tokenizer has."""
        return f"{self._template or ''}{self.tokenizer.chat_template or ''}"

    def templated(
        self,
        messages: Messages,
        asks: bool = False,
        continues: bool = False,
        tools: Sequence[Tool] = (),
    ) -> str:
        """Apply the chat template. `asks` opens a reply, and `continues` leaves the last open."""
        offered = {"tools": list(tools)} if tools else {}
        try:
            text: str = self.tokenizer.apply_chat_template(
                list(map(_in_parts, messages)) if self._wants_parts else messages,
                chat_template=_dated(self.tokenizer.get_chat_template(self._template, **offered)),
                tokenize=False,
                add_generation_prompt=asks,
                continue_final_message=continues,
                **self._args | offered,
            )
        except Exception as error:
            has_system = messages[0]["role"] == "system"
            hint = ". If it takes no system message, give the model `mode: qa`" * has_system
            raise EvalmakeError(f"the chat template failed: {error}{hint}") from None
        return text

    def plain(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids with no special token added."""
        if not texts:
            return []
        encoded = self.tokenizer(
            list(texts), add_special_tokens=False, return_attention_mask=False, verbose=False
        )
        return list(encoded["input_ids"])

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        prompts = []
        for ids in self.plain(texts):
            ids = ids if ids[: len(self.lead)] == self.lead else self.lead + ids
            while ids[:2] == [self._bos, self._bos]:
                ids = ids[1:]
            prompts.append(ids + self.trail)
        return prompts

    def frame(self, messages: Messages) -> tuple[int, int]:
        """How many ids at each end belong to the template, and must survive truncation."""
        if not self.chat:
            return len(self.lead), len(self.trail)
        marked = [m | {"content": _MARK} if m["role"] == "user" else m for m in messages]
        pieces = self.text(marked).split(_MARK)
        if len(pieces) == 1:
            return 0, 0
        head, tail = self.plain([pieces[0], pieces[-1]])
        return len(head), len(tail) + len(self.trail)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    @property
    def start_id(self) -> int:
        """What precedes a text that has no prompt."""
        start = self.tokenizer.eos_token_id if self._bos is None else self._bos
        if start is None:
            raise EvalmakeError("a text with no prompt needs a BOS or EOS token, and there is none")
        return int(start)


class ServerEncoder(Encoder):
    """A server tokenises for itself, so it is sent the bytes of the text, or of the messages."""

    def __init__(self, mode: str) -> None:
        self.chat, self.lead, self.trail, self._bos = mode != "completion", [], [], None

    def text(self, messages: Messages, tools: Sequence[Tool] = ()) -> str:
        if not self.chat:
            return messages[0]["content"]
        if tools:  # The order of a schema's keys is kept, since the model sees it.
            return json.dumps(for_server(messages, tools), ensure_ascii=False)
        return json.dumps(messages, ensure_ascii=False, sort_keys=True)

    def plain(self, texts: Sequence[str]) -> list[list[int]]:
        return [list(text.encode()) for text in texts]
