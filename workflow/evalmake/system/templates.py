"""Jinja templates over a row's fields, in a sandbox. A cell is data, and is never evaluated."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from string import ascii_uppercase
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalmake.errors import EvalmakeError, suggest

MAX_CHARACTERS = 50_000_000
_PADDING = ("center", "ljust", "rjust", "zfill", "expandtabs", "indent")
_WIDE_FIELD = re.compile(r"(?:%|\{[^{}]{0,40}:)[^\w\s]{0,3}\d{8}")
LETTERS = list(ascii_uppercase)
Fields = Mapping[str, Any]


class TemplateMistake(EvalmakeError):
    """A template that is wrong, or that does not suit a row. `key` is its place in the task."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(f"`{key}`: {message}")
        self.key, self.message = key, message


def _check_growth(name: str, text: Any, *arguments: Any) -> None:
    """Refuse a padding or a replacement whose result would pass the limit, before it is made."""
    text = str(text)
    if name in _PADDING:
        times = text.count("\t" if name == "expandtabs" else "\n") + 1
        size = times * max((each for each in arguments if isinstance(each, int)), default=0)
    elif name == "replace" and len(arguments) > 1:
        size = text.count(str(arguments[0])) * len(str(arguments[1]))
    else:
        size = 0
    if size > MAX_CHARACTERS or (name == "format" and _WIDE_FIELD.search(text)):
        raise SecurityError(f"the result of `{name}` would be too large")


def _bounded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        given = args[1:] if hasattr(function, "jinja_pass_arg") else args  # without the context
        _check_growth(name, *given, *kwargs.values())
        return function(*args, **kwargs)

    return checked


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A field called `items` or `values` is meant, not the method of a dict.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(getattr(function, "__self__", None), str):  # such as `ljust` or `replace`
            _check_growth(function.__name__, function.__self__, *args, *kwargs.values())
        return super().call(context, function, *args, **kwargs)

    def wrap_str_format(self, value: Any) -> Any:
        if wrapped := super().wrap_str_format(value):
            _check_growth("format", value.__self__)
        return wrapped

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(x) if isinstance(x, Sequence) else x for x in (left, right)]
        if operator == "%":
            too_large = isinstance(left, str) and bool(_WIDE_FIELD.search(left))
        elif operator == "**":
            too_large = isinstance(left, int) and left.bit_length() * abs(right) > 10_000
        else:
            repeats = isinstance(left, Sequence) or isinstance(right, Sequence)
            too_large = repeats and sizes[0] * sizes[1] > MAX_CHARACTERS
        if too_large:
            raise SecurityError(f"the result of `{operator}` would be too large")
        return super().call_binop(context, operator, left, right)


def _lettered(options: Sequence[Any], form: str = "{letter}. {text}", between: str = "\n") -> str:
    """List choices as `A. first`, one to a line. Templates have it as the filter `lettered`."""
    if isinstance(options, str | Mapping) or len(options) > len(LETTERS):
        raise TypeError(f"`lettered` takes a list of up to 26 choices, not {options!r:.60}")
    return between.join(
        form.replace("{letter}", letter).replace("{text}", str(text))
        for letter, text in zip(LETTERS, options, strict=False)
    )


def _marked(marks: Sequence[Any]) -> list[int]:
    """Return the indexes of the 1s in a list of 0s and 1s. Templates have it as `marked`."""
    if not isinstance(marks, list | tuple) or any(mark not in (0, 1) for mark in marks):
        raise TypeError(f"`marked` takes a list of 0s and 1s, not {marks!r:.60}")
    return [index for index, mark in enumerate(marks) if mark]


_ENVIRONMENT = _Sandbox(
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    finalize=lambda value: "" if value is None else value,  # as an empty cell of a CSV is
)
for _name in ("center", "indent", "replace", "format"):
    _ENVIRONMENT.filters[_name] = _bounded(_name, _ENVIRONMENT.filters[_name])
_ENVIRONMENT.filters["lettered"] = _lettered
_ENVIRONMENT.filters["marked"] = _marked
del _ENVIRONMENT.globals["lipsum"], _ENVIRONMENT.filters["random"]  # Prompts must be repeatable.


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def field_name(fields: Fields, name: str) -> str | None:
    """Return the field that a name means, or None. Case, spaces and underscores may differ."""
    if name in fields:
        return name
    alike = [field for field in fields if _loosely(field) == _loosely(name)]
    return alike[0] if len(alike) == 1 else None


class Template:
    def __init__(self, key: str, source: str) -> None:
        self.key = key
        try:
            tree = _ENVIRONMENT.parse(source)
            self._template = _ENVIRONMENT.from_string(source)
        except jinja2.TemplateSyntaxError as error:
            hint = " Put literal braces inside {% raw %}...{% endraw %}"
            raise TemplateMistake(key, f"line {error.lineno}: {error.message}.{hint}") from None
        self.names = meta.find_undeclared_variables(tree)
        self._by_row = _fields_through_row(tree)
        self._expression: Callable[..., Any] | None = None
        alone = re.fullmatch(r"\s*\{\{-?((?:(?!\}\}|\{\{).)*?)-?\}\}\s*", source, re.DOTALL)
        if alone:
            self._expression = _ENVIRONMENT.compile_expression(alone[1], undefined_to_none=False)

    def fields_used(self, fields: Fields) -> set[str]:
        names = self.names | (fields.keys() if self._by_row is None else self._by_row)
        return {field for name in names if (field := field_name(fields, name))}

    def text(self, fields: Fields, **extra: Any) -> str:
        return str(self._evaluate(self._render, fields, extra))

    def value(self, fields: Fields, **extra: Any) -> Any:
        """Evaluate the template. One that is a single expression keeps its type."""
        return self._evaluate(self._expression or self._render, fields, extra)

    def _render(self, context: dict[str, Any]) -> str:
        pieces, size = [], 0
        for piece in self._template.generate(context):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_CHARACTERS:
                raise SecurityError(f"its output is over {MAX_CHARACTERS:,} characters")
        return "".join(pieces)

    def _evaluate(self, function: Callable[..., Any], fields: Fields, extra: Fields) -> Any:
        context = {"row": fields, "letters": LETTERS}
        context |= {n: fields[field] for n in self.names if (field := field_name(fields, n))}
        try:
            value = function(context | dict(extra))
            if isinstance(value, jinja2.Undefined):
                str(value)
            # Filters such as `map` give generators.
            return list(value) if hasattr(value, "__next__") else value
        except jinja2.UndefinedError as error:
            name = re.findall(r"'([^']*)'", str(error))[-1:] or [""]
            message = f"{error}. {suggest(name[0], fields)}"
            if name[0] and _loosely(name[0]) in (_loosely(str(cell)) for cell in fields.values()):
                message += ". A cell has that name: if this row is the header, set `header_line`"
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
        raise TemplateMistake(self.key, message)


def _fields_through_row(tree: nodes.Template) -> set[str] | None:
    """Return the fields read as `row["name"]`, or None if `row` is used in some other way."""
    names = [
        node.arg.value if isinstance(node, nodes.Getitem) else node.attr  # type: ignore[attr-defined]
        for node in tree.find_all((nodes.Getitem, nodes.Getattr))
        if node.node == nodes.Name("row", "load")  # type: ignore[attr-defined]
        and isinstance(getattr(node, "arg", nodes.Const("")), nodes.Const)
    ]
    uses = sum(node.name == "row" for node in tree.find_all(nodes.Name))
    return (
        set(map(str, names))
        if len(names) == uses and not {"get", "items", "values"} & {*names}
        else None
    )
