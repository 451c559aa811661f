"""Choose worked examples, by a rank that does not depend on the order or number of items."""

from bisect import insort
from collections import Counter, defaultdict
from typing import NamedTuple

from evalmake.config.tasks import Fewshot, ItemSettings
from evalmake.system.digests import digest
from evalmake.system.templates import LETTERS, Fields, Template, TemplateMistake
from evalmake.tasks.templated.forms import Form


class Example(NamedTuple):
    rank: str
    prompt: str
    answer: str
    content: str


def template_or_field(key: str, source: str) -> Template:
    """`by: subject` is short for `by: "{{ subject }}"`."""
    if source.isidentifier():
        return Template(key, f"{{{{ {source} }}}}")
    return Template(key, source if "{" in source else f"{{{{ row[{source!r}] }}}}")


class Pool:
    """The best-ranked examples of each group: one more than needed, as an item may be among them.

    All items of a group get the same examples, so engines compute that prefix once.
    """

    def __init__(self, task: ItemSettings, fewshot: Fewshot, seed: int, as_text: bool) -> None:
        """With `as_text`, an example is answered by its choice's text, not by its letter."""
        self._fewshot, self._as_text = fewshot, as_text
        prompt = Template("fewshot.prompt", fewshot.prompt) if fewshot.prompt else None
        # Examples that bring their own answer need not have the fields of the task's target.
        own = task.model_copy(update={"target": None}) if _standalone(fewshot) else task
        self._form = Form(own, seed, prompt)
        self._answer = Template("fewshot.answer", fewshot.answer) if fewshot.answer else None
        self._by = template_or_field("fewshot.by", fewshot.by) if fewshot.by else None
        self._best: dict[str, list[Example]] = defaultdict(list)
        self._offered, self._rows = 0, Counter[str]()
        self.used: dict[tuple[str, str], int] = {}  # each (prompt, answer) and its number

    def offer(self, fields: Fields) -> None:
        content, best = self._form.content(fields), self._best[self._group(fields)]
        self._rows[self._group(fields)] += 1
        self._offered += 1
        by_hash = self._fewshot.order == "hash"
        rank = (
            digest("fewshot", self._fewshot.seed, content) if by_hash else f"{self._offered:012d}"
        )
        if len(best) > self._fewshot.n and rank > best[-1].rank:
            return
        example = Example(rank, *self._worked(fields, content), content)
        twins = [other for other in best if other.content == content]
        if not twins or example < twins[0]:
            best[:] = [other for other in best if other.content != content]
            insort(best, example)
            del best[self._fewshot.n + 1 :]

    def choose(self, fields: Fields) -> list[int]:
        """The numbers, in `used`, of an item's examples."""
        content, group, n = self._form.content(fields), self._group(fields), self._fewshot.n
        chosen = [example for example in self._best[group] if example.content != content][:n]
        # Of just `n` rows, one may be the item or a repeat, as in MMLU. The others must then do.
        if self._rows[group] < n or not chosen:
            among = f" with {self._fewshot.by} = {group!r}" if self._by else ""
            found = f"there are only {len(chosen)} other questions{among}"
            raise TemplateMistake("fewshot.n", f"{n} examples are wanted, but {found}")
        return [self.used.setdefault((e.prompt, e.answer), len(self.used)) for e in chosen]

    def _group(self, fields: Fields) -> str:
        return self._by.text(fields) if self._by else ""

    def _worked(self, fields: Fields, content: str) -> tuple[str, str]:
        filled = self._form.fill(fields, content)
        prompt = [m["content"] for m in filled.messages if m["role"] == "user"][-1]
        if self._answer:
            target = (
                {"target": filled.targets[0]} if filled.targets and "target" not in fields else {}
            )
            return prompt, self._answer.text(fields, **filled.variables, **target)
        if not filled.targets:
            raise TemplateMistake("fewshot", "examples need a `target`, or `fewshot.answer`")
        if not (filled.choices and self._as_text):
            return prompt, filled.targets[0]
        choice = filled.choices[LETTERS.index(filled.targets[0])]
        ending = self._form.optional("continuation", fields, filled)
        return (prompt, choice) if ending is None else (prompt + choice, ending)


def _standalone(fewshot: Fewshot) -> bool:
    return (
        bool(fewshot.answer)
        and "target" not in Template("fewshot.answer", fewshot.answer or "").names
    )
