"""A task's templates, filled in from one row."""

from dataclasses import dataclass
from typing import Any

from evalmake.config.tasks import ItemSettings
from evalmake.system.digests import digest
from evalmake.system.templates import LETTERS, Fields, Template, TemplateMistake, field_name
from evalmake.tasks.templated.choices import as_list, choice_index, choice_texts, shuffled_order

Messages = list[dict[str, str]]
_SINGLE = ("id", "prompt", "system", "prefix", "instruction", "continuation")


@dataclass(frozen=True, slots=True)
class Filled:
    messages: Messages  # a `prompt` is one user message
    choices: list[str]
    targets: list[str]  # letters, if there are choices
    variables: dict[str, Any]  # for the task's other templates
    number_targets: list[str]  # those that were numbers, and not text


class Form:
    def __init__(self, task: ItemSettings, seed: int, prompt: Template | None = None) -> None:
        """`prompt` stands in for the task's own, for worked examples."""
        self._task, self._seed = task, seed
        self._single = {
            k: Template(k, text) for k in _SINGLE if (text := getattr(task, k)) is not None
        }
        self._choices = several("choices", task.choices)
        self._targets = several("target", task.target)
        self._roles = (
            []
            if prompt or isinstance(task.messages, str)
            else [m.role for m in task.messages or []]
        )
        if prompt or task.prompt is not None:
            self._roles, self._contents = ["user"], [prompt or self._single["prompt"]]
        elif isinstance(task.messages, str):
            self._contents = [Template("messages", task.messages)]
        else:
            self._contents = several("messages", [m.content for m in task.messages or []])

    @property
    def shows_choices(self) -> bool:
        return any("choices" in template.names for template in self._contents)

    def content(self, fields: Fields) -> str:
        """A hash of the fields that the question is made of. The target's are not among them."""
        others = [t for k, t in self._single.items() if k in ("system", "prefix", "continuation")]
        templates = [*self._contents, *self._choices, *others]
        used = set().union(*(template.fields_used(fields) for template in templates))
        # As text, and without their names, so that a JSON file and its CSV export agree.
        return digest([_plain(fields[name]) for name in sorted(used, key=str.casefold)])

    def check_asks(self, fields: Fields) -> None:
        """A row with no question, such as a line of units, would be scored like any other."""
        used = set().union(*(template.fields_used(fields) for template in self._contents))
        if used and all(fields[name] is None or not str(fields[name]).strip() for name in used):
            empty = f"it would ask nothing, since this row has no {' or '.join(sorted(used))}"
            raise TemplateMistake("prompt", f"{empty}. Mend the row, or drop it with a `transform`")

    def declared_id(self, fields: Fields) -> str | None:
        if "id" in self._single:
            found = self._single["id"].text(fields)
        elif name := field_name(fields, "id"):
            found = "" if fields[name] is None else str(fields[name])
        else:
            return None
        if not found.strip():
            raise TemplateMistake("id", "is empty for this row")
        return found.strip()

    def optional(self, key: str, fields: Fields, filled: Filled) -> str | None:
        template = self._single.get(key)
        return template.text(fields, **filled.variables) if template else None

    def fill(self, fields: Fields, item_id: str) -> Filled:
        choices, variables = self._choice_texts(fields), {}
        if choices and not field_name(fields, "choices"):
            variables["choices"] = choices
        values = self._target_values(fields, variables)
        targets = [str(value) for value in values]
        numbers = [str(value) for value in values if isinstance(value, float)]
        if choices:
            order = list(range(len(choices)))
            if self._task.shuffle_choices:
                order = shuffled_order(self._seed, item_id, len(choices))
                variables["choices"] = choices = [choices[index] for index in order]
            elif isinstance(fields.get("choices"), str):
                variables["choices"] = choices
            targets = [LETTERS[order.index(choice_index(t, len(choices)))] for t in targets]
        messages = self._messages(fields, variables)
        filled = Filled(messages, choices, targets, variables, numbers)
        if instruction := self.optional("instruction", fields, filled):
            last = next((m for m in reversed(messages) if m["role"] == "user"), messages[-1])
            last["content"] += instruction if instruction[0].isspace() else f"\n\n{instruction}"
        return filled

    def _choice_texts(self, fields: Fields) -> list[str]:
        if isinstance(self._task.choices, str):
            return choice_texts(as_list("choices", self._choices[0].value(fields)))
        return choice_texts([t.text(fields) for t in self._choices]) if self._choices else []

    def _target_values(self, fields: Fields, variables: Fields) -> list[Any]:
        values = [template.value(fields, **variables) for template in self._targets]
        flat = [v for value in values for v in (value if isinstance(value, list) else [value])]
        given = [value for value in flat if value is not None and str(value).strip()]
        if self._targets and not given:
            raise TemplateMistake("target", "is empty for this row")
        return given

    def _messages(self, fields: Fields, variables: Fields) -> Messages:
        if self._roles:
            texts = [template.text(fields, **variables) for template in self._contents]
            return [{"role": r, "content": c} for r, c in zip(self._roles, texts, strict=True)]
        if not self._contents:
            raise TemplateMistake("messages", "is empty")
        messages = as_list("messages", self._contents[0].value(fields, **variables))
        for message in messages:
            if not (isinstance(message, dict) and {"role", "content"} <= message.keys()):
                found = f"{message!r:.80}"
                raise TemplateMistake(
                    "messages", f"each needs `role` and `content`, unlike {found}"
                )
        return [
            {k: v for k, v in m.items() if v is not None} | {"content": m["content"] or ""}
            for m in messages
        ]


def several(key: str, sources: str | list[str] | None) -> list[Template]:
    if isinstance(sources, str):
        return [Template(key, sources)]
    return [Template(f"{key}.{index}", source) for index, source in enumerate(sources or [])]


def _plain(value: Any) -> Any:
    return value if isinstance(value, dict | list) else "" if value is None else str(value)
