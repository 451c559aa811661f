"""A hash of each stage's code, so that an upgrade redoes the cheap steps that it may change.

The code is whatever the stage's entry point imports, directly or not. It is found in the modules'
text, since importing them would take the driver seconds.
"""

import hashlib
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from evalmake.bundle import PACKAGE
from evalmake.errors import EvalmakeError
from evalmake.system.digests import digest
from evalmake.system.file_hashes import mark

_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+)( as \w+)?$)", re.M)
# A module that is imported when it is needed is named in a string. One that ends in a dot, as an
# f-string may, stands for every module below it.
_IN_A_STRING = re.compile(r'"(evalmake(?:\.\w+)+)(\.\{|[:"])')
_SCRIPT_BESIDE = re.compile(r'with_name\("(\w+\.py)"\)')


@dataclass(frozen=True, slots=True)
class _Module:
    hash: str  # of its text
    files: list[Path]  # the package's files that it names
    libraries: list[str]


def code_hash(entry_point: str) -> str:
    """Return a hash of the package's files that an entry point depends on."""
    return digest([_read(file).hash for file in code_files(entry_point)])


def libraries_hash(entry_point: str) -> str:
    """Return a value that changes when a library that those files import is installed anew."""
    names = {name for file in code_files(entry_point) for name in _read(file).libraries}
    return digest([_installation(name) for name in sorted(names)])


@cache
def code_files(entry_point: str) -> list[Path]:
    found, unread = set(), [_required(entry_point.partition(":")[0])]
    while unread:
        if (file := unread.pop()) not in found:
            found.add(file)
            unread += _read(file).files
    return sorted(found)


@cache
def _read(file: Path) -> _Module:
    content = file.read_bytes()
    hashed = hashlib.sha256(content).hexdigest()
    if file.suffix != ".py" or file == PACKAGE / "__init__.py":  # That imports nothing by itself.
        return _Module(hashed, [], [])
    text, libraries = content.decode(), []
    package = file.parent.parent if file.name == "__init__.py" else file.parent
    files = [package / "__init__.py", *_data_files(file.parent)]
    files += [file.with_name(name) for name in _SCRIPT_BESIDE.findall(text)]
    for source, names, plain, _ in _IMPORT.findall(text):
        if (top := (source or plain).partition(".")[0]) == PACKAGE.name:
            files.append(module := _required(source or plain))
            if module.name == "__init__.py":
                files += filter(None, (_file(f"{source}.{n}") for n in re.findall(r"\w+", names)))
        elif top not in sys.stdlib_module_names:
            libraries.append(top)
    for name, end in _IN_A_STRING.findall(text):
        if end == ".{":
            files += _required(name).parent.rglob("*.py")
        elif named := _required(name) if end == ":" else _file(name):
            files.append(named)
    return _Module(hashed, files, libraries)


@cache
def _data_files(folder: Path) -> list[Path]:
    """Return the templates, tables and the like that the modules of a folder may read."""
    own = [path for path in folder.iterdir() if path.name not in ("__pycache__", "bundled")]
    inner = [p for path in own if not (path / "__init__.py").exists() for p in path.glob("*")]
    return [p for p in own + inner if p.suffix != ".py" and p.name[0] != "." and p.is_file()]


@cache
def _file(module: str) -> Path | None:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return next(filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py")), None)


def _required(module: str) -> Path:
    if not (file := _file(module)):
        raise EvalmakeError(f"{module} is missing from {PACKAGE}. Install evalmake again")
    return file


@cache
def _installation(library: str) -> object:
    found = find_spec(library)
    return found and found.origin and mark(Path(found.origin))
