"""Notice requests that are sent as their task says, but may not measure what it means to."""

import json

from evalmake.models.resolved import ResolvedModel
from evalmake.stages.render.chat_format import ChatFormat
from evalmake.stages.render.drafts import Draft

_BEGUN_REPLY = (
    "the task begins the model's reply, and most servers start a new one instead of going on. Set "
    "`mode: completion`, or choose a task without that. A vLLM server goes on if given "
    "`options.extra_body: {continue_final_message: true, add_generation_prompt: false}`"
)
_BEFORE_REASONING = (
    "its choices are scored where the model would begin to reason, as the task's library does, so "
    "the score may be far too low. Turn reasoning off in `chat_template_args`, or set "
    "`mode: completion`"
)
_PAST_ITS_TURN = (
    "its turn ends with {!r}, which is no EOS, so answers run past it, as in the task's library. "
    "Add that to `eos_token_id` in its generation_config.json, or to `sampling.stop`"
)


class Doubts:
    """`unused` has what was found of the model's chat format, if the task does not follow it."""

    def __init__(self, model: ResolvedModel, unused: ChatFormat) -> None:
        self._unused = unused
        self._server_continues = model.options.get("extra_body", {}).get("continue_final_message")
        self.found: list[str] = []

    def check(self, draft: Draft) -> None:
        if (doubt := self._about(draft)) and doubt not in self.found:
            self.found.append(doubt)

    def _about(self, draft: Draft) -> str | None:
        decoding, text, unused = draft.decoding, draft.prompt.text, self._unused
        if decoding.chat:
            messages = json.loads(text)  # or a mapping, in a conversation with tools
            is_begun = isinstance(messages, list) and messages[-1]["role"] == "assistant"
            return _BEGUN_REPLY if is_begun and not self._server_continues else None
        if decoding.start is not None:
            is_early = unused.before_answer and text.endswith(unused.after_question)
            return _BEFORE_REASONING if is_early else None
        ends = None, *decoding.eos_ids, *decoding.stop
        if unused.unlisted_end not in ends and unused.turn_end not in ends:
            return _PAST_ITS_TURN.format(unused.turn_end)
        return None
