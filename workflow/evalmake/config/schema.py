"""`python -m evalmake.config.schema` prints the config's JSON Schema, for editors."""

import json
from typing import Any

from evalmake.config.experiment import Experiment
from evalmake.config.library import BUILT_IN
from evalmake.config.tasks import ORDERS
from evalmake.scorers.registry import SCORERS
from evalmake.tasks.registry import SOURCES

_SCALAR = {"type": ["string", "number", "boolean"]}


def json_schema() -> dict[str, Any]:
    """Pydantic's, widened by the short forms that the loader expands."""
    schema = Experiment.model_json_schema()
    sections, keys = schema["$defs"], schema["properties"]
    names = {
        "anyOf": [{"enum": list(SCORERS.built_in)}, {"type": "string", "pattern": r"\.py:\w+$"}]
    }
    for name in SCORERS.built_in:
        sections["Scorer"]["properties"] |= {option: {} for option in SCORERS[name].options or ()}
    orders = [*ORDERS, *(name for name in SOURCES.built_in if SOURCES[name].chooses_examples)]
    sections["Fewshot"]["properties"]["order"]["enum"] = orders
    sections["Scorer"]["properties"]["name"] = names
    for section in (schema, *sections.values()):
        for key, value in section["properties"].items():
            section["properties"][key] = _widened(value)
    for name in ("Task", "Fewshot"):  # A task file may supply what is required.
        del sections[name]["required"]
    short = {"Model": {"type": "string"}, "Source": {"type": "string"}, "Scorer": names}
    short |= {
        "Fewshot": {"type": "integer"},
        "Select": {"type": "string"},
        "Shards": {"type": "integer"},
        "Task": {"type": "null"},
        "TaskSource": {"type": "string"},
    }
    for name, form in short.items():
        sections[name] = {"anyOf": [sections[name], form]}
    built_in = sorted(path.stem for path in BUILT_IN.glob("*.yaml"))
    keys["tasks"]["properties"] = {name: {"$ref": "#/$defs/Task"} for name in built_in}
    keys["tasks"] = {"anyOf": [keys["tasks"], {"type": "array", "items": {"type": "string"}}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _widened(value: dict[str, Any]) -> dict[str, Any]:
    """One value may stand for a list of one, a number for text, and a word for true or false."""
    value = {key: each for key, each in value.items() if key != "title"}
    if "anyOf" in value:
        return value | {"anyOf": list(map(_widened, value["anyOf"]))}
    if isinstance(value.get("additionalProperties"), dict):
        return value | {"additionalProperties": _widened(value["additionalProperties"])}
    if value.get("type") == "array":
        item = _widened(value["items"])
        return {"anyOf": [value | {"items": item}, item]}
    is_loose = value.get("type") in ("string", "boolean") and "enum" not in value
    if is_loose and value["type"] == "boolean":
        return {"anyOf": [value, {"enum": ["yes", "no", "on", "off"]}]}
    return value | _SCALAR if is_loose else value


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
