"""The course of one conversation, as a generator that yields whatever it must wait for."""

import re
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from evalmake.engines.stored import StoredResults
from evalmake.errors import EvalmakeError
from evalmake.stages.generate.conversations.environments import Observation, SampleFailed, Session
from evalmake.stages.generate.conversations.voice import MalformedCall, Voice
from evalmake.store import conversations as ends
from evalmake.store.keys import turn_seed
from evalmake.store.requests import REFUSED, Failure, Generation, Request, parse_decoding
from evalmake.system.digests import digest
from evalmake.tasks.conversation.messages import call_text, calls_of
from evalmake.tasks.conversation.script import Message, Script

# A text is answered with its tokens, a request with its outcome, and a function with its value.
Need = str | Request | Callable[[], Any]

_TOO_LONG = re.compile(r"context (length|window|size)|prompt is too long|input token count", re.I)


class _Step(NamedTuple):
    key: str
    observed: Observation
    led_to: list[str] | None  # the turn that its record names, if it has a record


class Conversation:
    def __init__(
        self,
        row: Request,
        script: Script,
        voice: Voice,
        session: Session | None,
        results: StoredResults,
    ) -> None:
        """`row` has the conversation's key and seed."""
        self.row, self.voice, self.session, self.results = row, voice, session, results
        self._script = script
        self._made_by: dict[str, Any] = {}  # of the last turn, which an earlier job may have made
        self._makers: list[dict[str, Any]] = []  # of all the turns, each once
        self._messages = list(script.messages)
        self._turns_left = list(script.scenario.turns)
        self._turn_keys: list[str] = []
        self._step_keys: list[str] = []
        self._last_step: _Step | None = None
        scenario = script.scenario
        setting = scenario.environment_digest(), scenario.turns, script.row, script.seed
        self._history = digest("step", script.opening, *setting)
        self._last = Generation(row.key, "", [], "stop")  # with all of the last message's text
        self._usage = {"prompt_tokens": 0, "output_tokens": 0}
        self._has_stepped = False  # an environment with a state, which then has a result
        self._was_short_of_room = False  # whether the context set the last turn's limit
        self._notes: dict[str, Any] = {}

    def course(self) -> Generator[Need, Any, Generation | Failure]:
        """Hold the conversation, store it, and return it. A `Failure` is not stored."""
        try:
            ended = yield from self._talk()
            if self.session and self._has_stepped and ended != ends.MALFORMED:
                self._notes["result"] = yield self.session.result
        except SampleFailed as error:
            ended, self._notes["error"] = ends.FAILED, str(error)
        except EvalmakeError as error:
            return Failure(self.row.key, str(error))
        self.results.add(record := self._record(ended), self._made_by)
        return record

    def _talk(self) -> Generator[Need, Any, str]:
        """Return why the conversation ended."""
        begun = prompt = ""  # the assistant's text that the next turn goes on from, and its prompt
        ended = ends.DONE
        for _ in range(self._script.scenario.max_turns):
            prompt = prompt if begun else self._prompt()
            if not (answer := (yield from self._ask(prompt + begun))):
                return ends.CONTEXT
            is_well_formed = self._add_answer(prompt, begun, answer)
            if answer.finish_reason in REFUSED:
                return ended
            if answer.finish_reason == "length":
                ended = ends.CONTEXT if self._was_short_of_room else ends.MAX_TOKENS
                if self.session:  # Half an action is not carried out. A scripted user goes on.
                    return ended
            elif not is_well_formed:
                return ends.MALFORMED

            if (added := (yield from self._step())) is None:
                return ended
            begun = self._last.text + added if isinstance(added, str) else ""
            if isinstance(added, str):
                message = self._messages[-1]
                self._messages[-1] = message | {"content": message["content"] + added}
            else:
                self._messages += added
        return ends.MAX_TURNS

    def _prompt(self) -> str:
        try:
            return self.voice.prompt(self._messages, self._script.scenario.tools)
        except EvalmakeError as error:  # It may refuse, say, two calls at once.
            raise SampleFailed(str(error)) from None

    def _ask(self, prompt: str) -> Generator[Need, Any, Generation | None]:
        """Return the model's answer, or None if the prompt has outgrown the context."""
        tokens, number = (yield prompt), len(self._turn_keys)
        decoding, seed = parse_decoding(self._script.decoding), turn_seed(self.row.seed, number)
        if not (request := self.voice.request(prompt, tokens, decoding, seed)):
            return None
        self._was_short_of_room = request.decoding.max_tokens != decoding.max_tokens
        self._store_step(request.key)
        answer = yield request
        if isinstance(answer, Failure):
            if number and _TOO_LONG.search(answer.error):  # Only a server knows its context.
                return None
            raise EvalmakeError(f"turn {number + 1}: {answer.error}")
        assert isinstance(answer, Generation)
        self._turn_keys.append(request.key)
        self._made_by = self.results.makers[request.key]
        if self._made_by not in self._makers:
            self._makers.append(self._made_by)
        is_served = not answer.tokens
        counted = answer.usage or {"prompt_tokens": 0 if is_served else len(tokens)}
        self._usage["prompt_tokens"] += counted["prompt_tokens"]
        self._usage["output_tokens"] += answer.output_tokens
        return answer

    def _add_answer(self, prompt: str, begun: str, answer: Generation) -> bool:
        """Add the assistant's message, or extend it. Return False if it has a malformed call."""
        self._last = replace(answer, text=begun + answer.text)
        if begun:
            self._messages.pop()
        tools, calls_before = self._script.scenario.tools, len(calls_of(self._messages))
        try:
            self._messages.append(self.voice.read(prompt, self._last, tools, calls_before))
        except MalformedCall as error:
            written = [f"{call['name']}({call['arguments']})" for call in answer.tool_calls or ()]
            content = "\n".join(filter(None, [self._last.text, *written]))
            self._last = replace(self._last, text=content)
            self._messages.append({"role": "assistant", "content": content})
            self._notes["error"] = str(error)
            return False
        if answer.tool_calls:  # A server keeps them apart from the text.
            written = list(map(call_text, calls_of(self._messages[-1:])))
            self._last = replace(self._last, text="\n".join(filter(None, [answer.text, *written])))
        return True

    def _step(self) -> Generator[Need, Any, Observation]:
        """Return what follows the last answer: the environment's reply, or else the user's turn."""
        message: Message = self._messages[-1]
        key, observed = digest(self._history, message), None
        stored = self.results.find([key]).get(key)
        earlier = stored.conversation if isinstance(stored, Generation) else None
        if earlier and not (self.session and self.session.has_state):
            observed = earlier["observation"]
        elif self.session:
            observed = yield partial(self.session.step, message)
            self._has_stepped = self.session.has_state

        self._last_step = _Step(key, observed, earlier["turns"] if earlier else None)
        if earlier:
            self._step_keys.append(key)
            if observed != earlier["observation"]:
                self._notes["unrepeated"] = True
        self._history = digest(key, observed)
        if observed is None and self._turns_left:
            return [{"role": "user", "content": self._turns_left.pop(0)}]
        return observed

    def _store_step(self, next_turn: str) -> None:
        """Store the last observation with the turn that it leads to, for `prune` and `forget`."""
        if not self._last_step:
            return
        key, observed, led_to = self._last_step
        if led_to:
            if next_turn in led_to:
                return
            key = digest(key, next_turn)  # It led to another turn before, as under another limit.
        self._step_keys.append(key)
        if not (led_to and self.results.find([key])):
            about = {"opening": self._script.opening, "turns": [next_turn], "observation": observed}
            self.results.add(Generation(key, "", [], "stop", conversation=about), self._made_by)

    def _record(self, ended: str) -> Generation:
        last = self._last
        about = {
            "opening": self._script.opening,
            "turns": self._turn_keys,
            "steps": self._step_keys,
            "messages": self._messages,
            "given": len(self._script.messages),
            "ended": ended,
        }
        if others := [maker for maker in self._makers if maker != self._made_by]:
            about["also_made_by"] = others
        is_cut = ended in ends.LIMITS and last.finish_reason not in REFUSED
        return Generation(
            self.row.key,
            last.text,
            [],
            "length" if is_cut else last.finish_reason,
            last.stop,
            usage=self._usage,
            answered_by=last.answered_by,
            conversation=about | self._notes,
        )
