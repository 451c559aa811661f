"""Compare the calls that a model made with those that were expected. Nothing is evaluated."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scipy.optimize import linear_sum_assignment

Call = dict[str, Any]  # its `name` and `arguments`
Schema = Mapping[str, Any]

_LEFT_OUT = ""  # among an argument's accepted values, it makes the argument optional
_IGNORED = re.compile(r"[ ,./_*^-]")


@dataclass(frozen=True, slots=True)
class Expected:
    name: str
    arguments: dict[str, Any]
    is_exact: bool  # If not, each argument has a list of accepted values, as in BFCL.


def expected_calls(target: str) -> list[Expected]:
    """Read a target. Raises ValueError if it is not a call or a list of calls, as JSON."""
    try:
        calls = json.loads(target)
        return [_expected(call) for call in (calls if isinstance(calls, list) else [calls])]
    except (ValueError, TypeError, AttributeError):
        raise ValueError(
            'its target must list calls, each as {"name": ..., "arguments": {...}} or as '
            f"{{NAME: {{ARGUMENT: [accepted values]}}}}, but is {target!r:.100}"
        ) from None


def _expected(call: Any) -> Expected:
    call = call["function"] if "function" in call and "name" in call["function"] else call
    if isinstance(call.get("name"), str):
        arguments = call.get("arguments", {} if len(call) == 1 else None)
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        return Expected(call["name"], {**arguments}, is_exact=True)
    ((name, accepted),) = call.items()
    if not _lists_choices(accepted):
        raise ValueError
    return Expected(name, accepted, is_exact=False)


def mismatch(
    calls: Sequence[Call], expected: Sequence[Expected], tools: Mapping[str, Schema]
) -> str | None:
    """Return the name of what is wrong, or None if the calls are those expected, in any order."""
    if len(calls) != len(expected):
        return "no-call" if not calls else "wrong-count" if expected else "unwanted-call"
    if sorted(call["name"] for call in calls) != sorted(each.name for each in expected):
        return "wrong-function"
    if not calls:
        return None
    faults = [[_fault(call, each, tools) for each in expected] for call in calls]
    costs = [[(f is not None) + (f == "wrong-function") for f in row] for row in faults]
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return next(filter(None, (faults[made][wanted] for made, wanted in pairs)), None)


def _fault(call: Call, expected: Expected, tools: Mapping[str, Schema]) -> str | None:
    if call["name"] != expected.name:
        return "wrong-function"
    given, wanted = call["arguments"], expected.arguments
    if not expected.is_exact:
        schema = tools.get(expected.name, {}).get("parameters", {})
        if any(name in wanted and name not in given for name in schema.get("required", ())):
            return "missing-argument"
        return _unaccepted(given, wanted, schema)
    if given.keys() != wanted.keys():
        return "missing-argument" if wanted.keys() - given.keys() else "unexpected-argument"
    return None if _is_same(given, wanted) else "wrong-value"


def _is_same(given: Any, wanted: Any) -> bool:
    """Compare as JSON values: 1 is 1.0, and is not true."""
    if isinstance(given, dict) and isinstance(wanted, dict):
        return given.keys() == wanted.keys() and all(_is_same(given[k], wanted[k]) for k in given)
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(_is_same, given, wanted))
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)


def _unaccepted(given: dict[str, Any], accepted: dict[str, Any], schema: Schema) -> str | None:
    if given.keys() - accepted.keys():
        return "unexpected-argument"
    if any(_LEFT_OUT not in accepted[name] for name in accepted.keys() - given.keys()):
        return "missing-argument"
    for name, value in given.items():
        own = schema.get("properties", {}).get(name, {})
        if not any(_is_accepted(value, choice, own) for choice in accepted[name]):
            return "wrong-value"
    return None


def _is_accepted(value: Any, choice: Any, schema: Schema) -> bool:
    """Compare by BFCL's rules: text loosely, and an integer never with a decimal point."""
    if isinstance(value, str) and isinstance(choice, str):
        is_text = choice != _LEFT_OUT or schema.get("type", "string") == "string"
        return is_text and _loosely(value) == _loosely(choice)
    if isinstance(value, list) and (isinstance(choice, list) or choice == _LEFT_OUT):
        items = schema.get("items", {})
        pairs = zip(value, choice, strict=False)
        return len(value) == len(choice) and all(_is_accepted(*pair, items) for pair in pairs)
    if isinstance(value, dict) and _lists_choices(choice):
        return _unaccepted(value, choice, schema) is None
    if schema.get("type") == "integer" and isinstance(value, float) and isinstance(choice, int):
        return False
    return _is_same(value, choice)


def _lists_choices(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(each, list) for each in value.values())


def _loosely(text: str) -> str:
    return _IGNORED.sub("", text).lower().replace("'", '"')
