"""Turn a task with `variants` or a `grid` into one task for each of its variants."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evalmake.config.section import Name, Section, Text, listed, mistake
from evalmake.config.sources import Source
from evalmake.config.yaml_file import Key

_MOST_VARIANTS = 1000
_LONGEST_NAME = 100
_SHOWN_AS_IS = re.compile(r"[\w.+-]{0,23}\w")
_NOT_VARIED = ("variants", "grid", "variant", "extends")
_Overrides = Annotated[dict[str, Any], BeforeValidator(lambda keys: {} if keys is None else keys)]


class Variant(Section):
    """Where a task stands in its ablation. evalmake sets this, and a lock keeps it."""

    of: Name  # the task that was varied
    name: Text = ""  # among its `variants`
    point: Text = ""  # of its `grid`, such as `fewshot.n=5`

    @property
    def label(self) -> str:
        """Return what follows the `@` in the variant's name as a task."""
        return ",".join(filter(None, [self.name, self.point]))


class Ablation(Section):
    """The part of a task that varies its other keys. The first variant is the reference."""

    variants: dict[Name, _Overrides] | None = None
    grid: dict[str, Annotated[list[Any], BeforeValidator(listed), Field(min_length=1)]] | None = (
        None
    )

    @model_validator(mode="after")
    def _check_keys_and_size(self) -> Self:
        variants, grid = self.variants or {}, self.grid or {}
        for name, overrides in variants.items():
            for key in overrides:
                if key.partition(".")[0] in _NOT_VARIED:
                    raise mistake(f"variants.{name}", f"a variant cannot set `{key}`")
            for key in grid.keys() & _dotted_keys(overrides):
                raise mistake(f"variants.{name}", f"`grid` sets `{key}` too. Keep one of the two")
        for key, values in grid.items():
            if key.partition(".")[0] in _NOT_VARIED or not all(key.split(".")):
                raise mistake("grid", f"cannot vary `{key}`. Name a key such as `fewshot.n`")
            if any(value in values[:at] for at, value in enumerate(values)):
                raise mistake("grid", f"`{key}` has a value twice")
        count = max(len(variants), 1) * math.prod(map(len, grid.values()))
        if count > _MOST_VARIANTS:
            raise mistake("grid", f"makes {count:,} variants, and the most is {_MOST_VARIANTS:,}")
        return self

    def expanded(
        self, name: str, task: Mapping[str, Any], places: Mapping[Key, str]
    ) -> Iterator[tuple[str, dict[str, Any], dict[Key, str]]]:
        """Yield each variant's name as a task, its values, and where its keys were written."""
        shared = {key: value for key, value in task.items() if key not in Ablation.model_fields}
        for variant, settings in self._each(name):
            values, own = shared, dict(places)
            for key, value in settings:
                values = _with_setting(values, key.split("."), value)
                source = (
                    ("grid", key) if key in (self.grid or ()) else ("variants", variant.name, key)
                )
                for written in (each for each in places if each[: len(source)] == source):
                    own[(*key.split("."), *written[len(source) :])] = places[written]
            yield f"{name}@{variant.label}", values | {"variant": dict(variant)}, own

    def _each(self, task: str) -> Iterator[tuple[Variant, list[tuple[str, Any]]]]:
        """Yield each variant, with the dotted keys that it sets and their values."""
        variants, grid = self.variants or {"": {}}, self.grid or {}
        points = list(product(*(enumerate(values, 1) for values in grid.values())))
        names = [_point_name(list(grid), point) for point in points]
        if len(task) + max(map(len, variants)) + max(map(len, names)) + 2 > _LONGEST_NAME:
            ends = [key.rpartition(".")[2] for key in grid]
            names = [_point_name(ends, point) for point in points]
        for name, overrides in variants.items():
            for point_name, point in zip(names, points, strict=True):
                chosen = [(key, value) for key, (_, value) in zip(grid, point, strict=True)]
                variant = Variant.model_construct(of=task, name=name, point=point_name)
                yield variant, [*overrides.items(), *chosen]


class Ablations(Section):
    """The varied part of a config's tasks, which is checked before they are expanded."""

    tasks: dict[Name, Ablation]


def _with_setting(values: Any, keys: Sequence[str], value: Any) -> Any:
    """Return a task's values with one dotted key set. Mappings merge, but `data` is replaced."""
    if not keys:
        if not (isinstance(values, dict) and isinstance(value, dict)):
            return value
        for key, inner in value.items():
            values = _with_setting(values, [key], inner)
        return values
    key, *rest = keys
    if isinstance(values, list):  # Of scorers, say: a number chooses one, and a name is set in all.
        if key.isdigit() and int(key) < len(values):
            at = int(key)
            return [*values[:at], _with_setting(values[at], rest, value), *values[at + 1 :]]
        return [_with_setting(each, keys, value) for each in values]
    values = values if isinstance(values, dict) else {}
    if key == "data" and not rest:
        return values | {key: value}
    if key == "fewshot" and not rest:
        value = _long_form(key, value)
    below = _long_form(key, values.get(key)) if rest or key == "fewshot" else values.get(key)
    return values | {key: _with_setting(below, rest, value)}


def _long_form(key: str, value: Any) -> Any:
    """Return the mapping that a key's short form stands for."""
    if key == "fewshot" and isinstance(value, int):
        return {"n": value}
    if key == "scorer" and isinstance(value, list):
        return [_long_form(key, each) for each in value]
    if key in ("scorer", "source") and isinstance(value, str):
        return {"name": value}
    return Source.expand(value) if key == "data" else value


def _dotted_keys(values: Mapping[str, Any]) -> set[str]:
    inner = {
        f"{key}.{below}"
        for key, value in values.items()
        if isinstance(own := _long_form(key, value), dict)
        for below in _dotted_keys(own)
    }
    return {*values, *inner}


def _point_name(keys: Sequence[str], point: Sequence[tuple[int, Any]]) -> str:
    """Return a name such as `fewshot.n=5`. A value unfit for that goes by its place: `(2)`."""
    parts = []
    for key, (place, value) in zip(keys, point, strict=True):
        text = value if isinstance(value, str) else json.dumps(value)
        parts.append(f"{key}={text if _SHOWN_AS_IS.fullmatch(text) else f'({place})'}")
    return ",".join(parts)
