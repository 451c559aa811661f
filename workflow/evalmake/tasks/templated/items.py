"""Read a task's rows, and write its items."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from evalmake.config.sources import Source
from evalmake.config.tasks import ItemSettings
from evalmake.data.files import Row, read_rows
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.system.tables import write_rows
from evalmake.system.templates import TemplateMistake
from evalmake.system.user_code import describe, load_function
from evalmake.tasks.items import ITEMS, ItemSummary
from evalmake.tasks.templated.fewshot import Pool, template_or_field
from evalmake.tasks.templated.forms import Form

_TOTAL = re.compile(r"(?i)(grand |sub)?totals?:?|summe|gesamt|合計|合计|总计|итого")


def prepare(
    task: ItemSettings,
    files: Mapping[str, Path],
    seed: int,
    choices_as_text: bool,
    output: Path,
    where: Callable[[str], str],
    make: Callable[..., "ItemMaker"] | None = None,
) -> ItemSummary:
    """Write the items, and return the examples, the fields' types and any doubts about the rows.

    `files` holds each of the task's sources. `choices_as_text` says that a model is judged on a
    choice's text, not on its letter. `where` gives the place in the config of a key of the task.
    `make` stands in for `ItemMaker`.
    """
    try:
        maker = (make or ItemMaker)(task, files, seed, choices_as_text)
        count = write_rows(output, ITEMS, maker.items())
    except TemplateMistake as error:
        raise ConfigError(f"{where(error.key)}: {error.message}") from None
    if not count:
        raise EvalmakeError(f"{maker.label('data')} has no rows")
    shots = list(maker.pool.used) if maker.pool else []
    types = {name: sorted(kinds) for name, kinds in maker.types.items()}
    return ItemSummary(shots, types, list(maker.doubts(count)))


class ItemMaker:
    def __init__(self, task: ItemSettings, files: Mapping[str, Path], seed: int, as_text: bool):
        self._task, self._files, self._form = task, files, Form(task, seed)
        self._transform = load_function(task.transform) if task.transform else None
        self._labels = {
            column: template_or_field(key, source)
            for column, key in (("group", "group_by"), ("cluster", "cluster"))
            if (source := getattr(task, key))
        }
        self.types: dict[str, set[str]] = {}
        self._last = Row("", {})
        if task.shuffle_choices and not as_text and not self._form.shows_choices:
            advice = (
                'the prompt must show the shuffled `choices`, as "{{ choices | lettered }}" does'
            )
            raise TemplateMistake("shuffle_choices", advice)
        self.pool = None
        if task.fewshot and task.fewshot.n:
            self.pool = Pool(task, task.fewshot, seed, as_text)
            key = "fewshot.data" if task.fewshot.data else "data"
            for number, row in enumerate(self._rows(key)):
                with self._blaming(key, row, first=number == 0):
                    self.pool.offer(row.fields)

    def label(self, key: str) -> str:
        source: Source = self._task.sources()[key]
        return str(source.file or source.hub or source.url)

    def items(self) -> Iterator[dict[str, Any]]:
        repeats: Counter[str] = Counter()
        for number, row in enumerate(islice(self._rows("data"), self._task.limit)):
            with self._blaming("data", row, first=number == 0):
                declared = self._form.declared_id(row.fields)
                name = declared or self._form.content(row.fields)[:16]
                repeats[name] += 1
                if declared and repeats[name] > 1:
                    raise EvalmakeError(
                        f"{self.label('data')}, {row.place}: an earlier row has the id '{name}' "
                        "too. Ids must differ: mend the data, or set `id` to a template"
                    )
                item = self._item(name if repeats[name] == 1 else f"{name}-{repeats[name]}", row)
            self._last = row
            yield item

    def doubts(self, count: int) -> Iterator[str]:
        first = next(filter(None, self._last.fields.values()), "")
        if count > 1 and isinstance(first, str) and _TOTAL.fullmatch(first.strip()):
            yield (
                f"{self.label('data')}, {self._last.place}, is scored as an item, but looks like "
                f"a row of totals. If it is one, remove it or set `limit: {count - 1}`"
            )

    def _item(self, item_id: str, row: Row) -> dict[str, Any]:
        fields = row.fields
        filled = self._form.fill(fields, item_id)
        self._form.check_asks(fields)
        for name, value in fields.items():
            self.types.setdefault(name, set()).add(_type_name(value))
        return {
            "id": item_id,
            "fields": json.dumps(fields, ensure_ascii=False),
            "messages": json.dumps(filled.messages, ensure_ascii=False),
            "shots": self.pool.choose(fields) if self.pool else [],
            "choices": filled.choices,
            "targets": filled.targets,
            "number_targets": filled.number_targets,
            **{
                k: self._form.optional(k, fields, filled)
                for k in ("system", "prefix", "continuation")
            },
            **{column: template.text(fields) for column, template in self._labels.items()},
        }

    def _rows(self, key: str) -> Iterator[Row]:
        for row in read_rows(self._files[key], **self._task.sources()[key].reading()):
            if not self._transform:
                yield row
                continue
            try:
                made = json.loads(json.dumps(self._transform(row.fields)))
                rows = [] if made is None else made if isinstance(made, list) else [made]
                if not all(isinstance(fields, dict) for fields in rows):
                    raise TypeError("it must return a dict, a list of dicts, or None")
            except Exception as error:
                place = f"{self.label(key)}, {row.place}"
                raise EvalmakeError(f"{place}: {self._task.transform}: {describe(error)}") from None
            yield from (Row(row.place, fields) for fields in rows)

    @contextmanager
    def _blaming(self, key: str, row: Row, first: bool) -> Iterator[None]:
        """A template that fails on the first row is the config's mistake; later, the data's."""
        try:
            yield
        except TemplateMistake as error:
            place = f"{self.label(key)}, {row.place}"
            if first:
                raise TemplateMistake(error.key, f"{error.message} (in {place})") from None
            raise EvalmakeError(f"{place}: {error}") from None


def _type_name(value: Any) -> str:
    """The type that a field's column in the samples could have."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "strings"
    if isinstance(value, int) and abs(value) >= 2**63:
        return "other"
    kinds = (type(None), bool, int, float, str)
    return next((kind.__name__ for kind in kinds if isinstance(value, kind)), "other")
