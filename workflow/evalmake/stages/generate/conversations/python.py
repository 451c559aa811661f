"""The environment `python`: it runs the model's programs in the sandbox."""

import re
from collections.abc import Callable

from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from evalmake.stages.generate.conversations.environments import Observation
from evalmake.tasks.conversation.script import FENCE_STOP, Message

_LONGEST_OUTPUT = 2000  # characters
_OPENING_FENCE = re.compile(r"```(?:python3?|py)[ \t]*\n", re.I)


class PythonSession:
    """Answers calls, or with `is_fenced` a block of code that the answer ends with.

    Where the model `can_continue`, a block's output joins its answer. Otherwise the user says it.
    """

    has_state = False

    def __init__(self, sandbox: Callable[[], Sandbox], is_fenced: bool, can_continue: bool) -> None:
        self._sandbox, self._is_fenced, self._can_continue = sandbox, is_fenced, can_continue

    def step(self, message: Message) -> Observation:
        if not self._is_fenced:
            return [self._answer(call) for call in message.get("tool_calls", ())] or None
        if (program := last_program(message["content"])) is None:
            return None
        block = f"{FENCE_STOP}\n{self._run(program)}\n```"
        if not self._can_continue:
            return [{"role": "user", "content": block}]
        return f"{block}\n" if message["content"].endswith("\n") else f"\n{block}\n"

    def result(self) -> None:
        """The task's scorer reads the final answer."""

    def close(self) -> None:
        """Each program has ended by now, or does at its time limit."""

    def _answer(self, call: Message) -> Message:
        name, code = call["function"]["name"], call["function"]["arguments"].get("code")
        said = "The only tool is `python`, and it takes a program as `code`."
        if name == "python" and isinstance(code, str):
            said = self._run(code)
        return {"role": "tool", "content": said, "tool_call_id": call["id"], "name": name}

    def _run(self, program: str) -> str:
        return self._sandbox().output_of(program, _LONGEST_OUTPUT)


def last_program(text: str) -> str | None:
    """Return the block of Python with which a text ends, if it does."""
    *before, block = _OPENING_FENCE.split(text)
    program, fence, rest = block.partition("\n```")
    return program if before and fence and not rest.strip() else None
