"""Read YAML 1.2 with the line of every key, and write YAML that 1.1 and 1.2 read alike."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from evalmake.errors import ConfigError
from evalmake.system.atomic import write_text

MAX_VALUES = 1_000_000  # with aliases expanded
MAX_DEPTH = 64

Key = tuple[str, ...]
_TAG = "tag:yaml.org,2002:"
# YAML has more forms of number, but people mean those as ids or hashes: `007`, `0x1f`, `12e345`.
_PLAIN_NUMBER = re.compile(r"(?i)[-+]?(0|[1-9][\d_]*|(\d+\.\d*|\.\d+|[1-9])(e[-+]?\d+)?)")


class _Constructor(SafeConstructor):
    """Keeps dates, and ids that look like numbers, as text."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        may_be_text = node.tag.removeprefix(_TAG) in ("int", "float", "timestamp", "value")
        if may_be_text and not _PLAIN_NUMBER.fullmatch(str(node.value)):
            return self.construct_scalar(node)
        return super().construct_object(node, deep)


class _Dumper(yaml.CSafeDumper):
    """PyYAML's writer in C, which is several times faster than ruamel.yaml's."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        """Quote what could pass for a number, and escape line breaks, Unicode's too."""
        needs_quotes = re.search(r"\A[-+.\d][-+.\d_eEo]*\Z|[\n\x85\u2028\u2029]", text)
        return self.represent_scalar(_TAG + "str", text, '"' if needs_quotes else None)


_Dumper.add_representer(str, _Dumper.represent_text)


@dataclass(frozen=True, slots=True)
class Document:
    values: dict[str, Any]
    places: dict[Key, str]  # such as "config.yaml, line 7"


def read_yaml(path: Path) -> Document:
    """Read a mapping. A repeated key is an error, not a silent overwrite."""
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    reader = _reader()
    try:
        node = reader.compose(path.read_bytes())
        if not isinstance(node, MappingNode):
            raise ConfigError(f"{shown}: expected keys at the top, such as `models` and `tasks`")
        places = {(): str(shown)} | _places(node, str(shown))
        return Document(reader.constructor.construct_document(node), places)
    except OSError as error:
        raise ConfigError(f"{shown}: cannot be read: {error.strerror}") from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{shown}, line {line}: {_explain(error.problem or '', path)}") from None
    except (YAMLError, RecursionError, ValueError) as error:
        raise ConfigError(f"{shown}: not readable as YAML in UTF-8: {error}") from None


def parse_yaml(text: str, place: str) -> Any:
    """Read a value that was typed on a command line."""
    try:
        return _reader().load(text)
    except YAMLError as error:
        raise ConfigError(f"{place}: not valid YAML: {error}") from None


def _reader() -> YAML:
    reader = YAML(typ="safe", pure=True)  # Its C parser refuses `{url: http://host}`.
    reader.Constructor = _Constructor
    return reader


def write_yaml(path: Path, values: dict[str, Any], heading: str) -> None:
    text = yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    write_text(path, f"# {heading}\n{text}")


def _explain(problem: str, path: Path) -> str:
    """Put the parser's complaint in words that say what to change."""
    if "'\\t'" in problem:
        return "YAML cannot be indented with tabs. Use spaces"
    if re.search(rb"(?m)(:|^ *)\xc2\xa0", path.read_bytes()):
        problem += ". It has no-break spaces where YAML needs plain ones"
    return f"not valid YAML: {problem}"


def _places(root: Node, file: str) -> dict[Key, str]:
    """Return the line of every key. Refuse a repeated key, and a file past the limits."""
    places: dict[Key, str] = {}
    pending: list[tuple[Key, Node]] = [((), root)]
    while pending:
        parent, node = pending.pop()
        if isinstance(node, MappingNode):
            children = [(str(key.value), key, value) for key, value in node.value]
        elif isinstance(node, SequenceNode):
            children = [(str(index), item, item) for index, item in enumerate(node.value)]
        else:
            continue
        for name, start, child in children:
            key, place = (*parent, name), f"{file}, line {start.start_mark.line + 1}"
            if isinstance(node, MappingNode) and not isinstance(start, ScalarNode):
                raise ConfigError(f'{place}: a template must be in quotes: "{{{{ field }}}}"')
            if key in places:
                raise ConfigError(f"{place}: {'.'.join(key)} was set already, at {places[key]}")
            if len(places) >= MAX_VALUES or len(key) > MAX_DEPTH:
                raise ConfigError(
                    f"{place}: with its aliases expanded, the file holds over {MAX_VALUES:,} "
                    f"values or nests over {MAX_DEPTH} deep"
                )
            places[key] = place
            pending.append((key, child))
    return places
