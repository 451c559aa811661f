"""Write the items of a task with turns, tools or an environment."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from evalmake.config.environment import Environment
from evalmake.config.tasks import ItemSettings
from evalmake.data.files import Row
from evalmake.errors import EvalmakeError
from evalmake.system.digests import digest
from evalmake.system.templates import Fields, Template, TemplateMistake
from evalmake.system.user_code import code_hashes, code_that_ran, load_object
from evalmake.tasks.conversation.script import Scenario, Tool
from evalmake.tasks.conversation.tools import PYTHON_TOOL, as_tools
from evalmake.tasks.items import ItemSummary
from evalmake.tasks.templated import items as templated
from evalmake.tasks.templated.choices import as_list
from evalmake.tasks.templated.forms import Form, Messages, several

USUAL_STEPS = 10  # of an environment, unless `max_turns` is set


def prepare(
    task: ItemSettings,
    files: Mapping[str, Path],
    seed: int,
    choices_as_text: bool,
    output: Path,
    where: Callable[[str], str],
    more: Callable[[Fields], dict[str, Any]] = lambda _: {},
) -> ItemSummary:
    """Do as `templated.items.prepare`. `more` gives further parts of a row's `Scenario`."""
    maker = partial(_Conversations, more=more)
    return templated.prepare(task, files, seed, choices_as_text, output, where, maker)


class _ConversationForm(Form):
    """Without a `prompt` or `messages`, the first of the `turns` opens the conversation."""

    def __init__(self, task: ItemSettings, seed: int) -> None:
        super().__init__(task, seed)
        self._turns = several("turns", task.turns)
        self._tools = Template("tools", task.tools) if isinstance(task.tools, str) else None
        self._opens_with_turn = not self._contents
        self._contents = self._contents or self._turns

    def content(self, fields: Fields) -> str:
        return digest(super().content(fields), self.later_turns(fields), self.tools(fields))

    def later_turns(self, fields: Fields) -> list[str]:
        return self._all_turns(fields)[self._opens_with_turn :]

    def tools(self, fields: Fields) -> list[Tool]:
        try:
            return as_tools(self._tools.value(fields) if self._tools else self._task.tools)
        except ValueError as error:
            raise TemplateMistake("tools", str(error)) from None

    def _all_turns(self, fields: Fields) -> list[str]:
        if isinstance(self._task.turns, str):
            turns = as_list("turns", self._turns[0].value(fields))
        else:
            turns = [template.text(fields) for template in self._turns]
        for turn in turns:
            if isinstance(turn, dict | list):
                raise TemplateMistake("turns", f"each must be a user's text, unlike {turn!r:.80}")
        texts = ["" if turn is None else str(turn) for turn in turns]
        while texts and not texts[-1].strip():  # A table's shorter rows end in empty cells.
            texts.pop()
        if not all(map(str.strip, texts)) or (self._opens_with_turn and not texts):
            raise TemplateMistake("turns", "one of them is empty for this row")
        return texts

    def _messages(self, fields: Fields, variables: Fields) -> Messages:
        if self._opens_with_turn:
            return [{"role": "user", "content": self._all_turns(fields)[0]}]
        return super()._messages(fields, variables)

    def _target_values(self, fields: Fields, variables: Fields) -> list[Any]:
        """A call, or a list of calls, is one target, as JSON. The list may be empty."""
        if isinstance(self._task.target, str):
            value = self._targets[0].value(fields, **variables)
            calls = value if isinstance(value, list) else [value]
            if all(isinstance(call, dict) for call in calls):
                return [json.dumps(calls, ensure_ascii=False)]
        return super()._target_values(fields, variables)


class _Conversations(templated.ItemMaker):
    def __init__(
        self,
        task: ItemSettings,
        files: Mapping[str, Path],
        seed: int,
        as_text: bool,
        more: Callable[[Fields], dict[str, Any]],
    ) -> None:
        super().__init__(task, files, seed, as_text)
        self._form = self._own_form = _ConversationForm(task, seed)
        self._more, self._code = more, {}
        self._tools = _tools_of(task.environment) if task.environment else []
        if task.environment and not task.environment.is_python:
            self._code = code_hashes({"environment": task.environment.name}, code_that_ran())

    def _item(self, item_id: str, row: Row) -> dict[str, Any]:
        item, task, form = super()._item(item_id, row), self._task, self._own_form
        turns = form.later_turns(row.fields)
        tools = self._tools if task.tools is None else form.tools(row.fields)
        scenario = Scenario(
            turns=turns,
            tools=tools,
            max_turns=task.max_turns or (1 + len(turns)) * (USUAL_STEPS if task.environment else 1),
            environment=task.environment,
            code=self._code,
            **self._more(row.fields),
        )
        return item | {"for_requests": scenario.model_dump_json(), "for_scorer": json.dumps(tools)}


def _tools_of(environment: Environment) -> list[Tool]:
    if environment.is_python:
        return [] if environment.is_fenced else [PYTHON_TOOL]
    found = load_object(environment.name)
    if not callable(getattr(found, "step", None)):
        raise EvalmakeError(f"{environment.name} must be a class with a method `step(message)`")
    try:
        return as_tools(json.loads(json.dumps(getattr(found, "tools", None))))
    except (TypeError, ValueError) as error:
        raise EvalmakeError(
            f"{environment.name}: `tools` must be a list of schemas on the class: {error}"
        ) from None
