"""A user's own function, named as `file.py:function`, and all the code of theirs that it runs.

Which files a function imports is known only by running it, so they are noted as they are read.
Installed libraries are not among them.
"""

import importlib.util
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar

from evalmake.bundle import PACKAGE
from evalmake.errors import EvalmakeError, suggest
from evalmake.system.file_hashes import hash_bytes
from evalmake.system.imports import reveal_modules

# Exports hold copies of built-in tasks' code, which may import these by their earlier names.
_RENAMED = {
    "evalmake.layout": "evalmake.system.layout",
    "evalmake.pfgen.prompts": "evalmake.tasks.pfgen.prompts",
}
FUNCTION = re.compile(r"(?P<file>.+\.py):(?P<name>\w+)")
_SCRIPT = "evalmake_user_"  # how the module name of a function's own file begins


@dataclass(frozen=True, slots=True)
class CodeFile:
    folder: str  # of the function that it was read for
    module: str
    path: str
    hash: str  # of the bytes that were run

    @property
    def is_imported(self) -> bool:
        """Return False for a file that the config names itself."""
        return not self.module.startswith(_SCRIPT)

    def has_changed(self) -> bool:
        try:
            return hash_bytes(Path(self.path).read_bytes()) != self.hash
        except OSError:
            return True


def function_file(reference: str) -> Path:
    """Return the file of a function. A built-in task's is named `evalmake/tasks/FILE.py`."""
    file = Path(reference.rpartition(":")[0]).expanduser()
    return PACKAGE.parent / file if file.is_relative_to("evalmake/tasks") else file


def load_function(reference: str) -> Callable[..., Any]:
    """Import `file.py:function`, and return the function. The files that it runs are noted."""
    function, folder = load_object(reference), _folder_of(reference)

    def call(*arguments: Any, **options: Any) -> Any:
        with folder.running():
            return function(*arguments, **options)

    return call


def running_code_of(reference: str) -> AbstractContextManager[None]:
    """Note the files that are imported in this block as those of a function or a class."""
    return _folder_of(reference).running()


def _folder_of(reference: str) -> "_Folder":
    path = function_file(reference).resolve().parent
    return _Folder.opened.setdefault(path, _Folder(path))


def load_object(reference: str) -> Any:
    """Import `file.py:name`, and return that function or class as it is."""
    file, _, name = reference.rpartition(":")
    path = function_file(reference).resolve()
    folder = _folder_of(reference)
    spec = importlib.util.spec_from_file_location(_SCRIPT + path.stem, path)
    assert spec is not None
    reveal_modules()
    _watch_imports()
    try:
        with folder.running():
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            exec(folder.compile(spec.name, path), vars(module))
    except Exception as error:
        raise EvalmakeError(f"{file} cannot be imported: {describe(error)}") from None
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise EvalmakeError(f"{file} has no function '{name}'. {suggest(name, functions)}")
    return functions[name]


def code_that_ran() -> list[CodeFile]:
    """Return the user's files that this process has run."""
    return [file for folder in _Folder.opened.values() for file in folder.files]


def files_of(reference: str, code: Sequence[CodeFile]) -> list[CodeFile]:
    """Return those of the files that are a function's own, or were imported for it."""
    path = function_file(reference).resolve()
    beside = [file for file in code if file.folder == str(path.parent)]
    return [file for file in beside if file.is_imported or file.path == str(path)]


def code_hashes(references: Mapping[str, str], code: Sequence[CodeFile]) -> dict[str, str]:
    """Return each function's hash by its key, and those of its imports as `KEY:MODULE`."""
    return {
        f"{key}:{file.module}" if file.is_imported else key: file.hash
        for key, reference in references.items()
        for file in files_of(reference, code)
    }


def describe(error: Exception) -> str:
    """Return an exception from a user's code as text, with the place where it was raised."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = Path(frame.filename).is_relative_to(PACKAGE)
    place = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"


class _Folder:
    """The modules of one folder's functions. Two folders may each have a `helpers.py`."""

    opened: ClassVar[dict[Path, "_Folder"]] = {}
    installed: ClassVar["_Folder | None"] = None  # whose modules are in `sys.modules`
    is_running: ClassVar[bool] = False

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self.files: list[CodeFile] = []
        self._set_aside: dict[str, ModuleType] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        if (other := _Folder.installed) is not self:
            if other:
                names = {file.module for file in other.files} & sys.modules.keys()
                other._set_aside = {name: sys.modules.pop(name) for name in names}
                sys.path[:] = [entry for entry in sys.path if entry != other._path]
            sys.modules.update(self._set_aside)
            sys.path.append(self._path)
        _Folder.installed, _Folder.is_running = self, True
        try:
            yield
        finally:
            _Folder.is_running = False

    def compile(self, module: str, path: Path) -> CodeType:
        """Read the source itself, since the bytecode cache misses an edit in the same second."""
        source = path.read_bytes()
        self.files.append(CodeFile(self._path, module, str(path), hash_bytes(source)))
        for old, new in _RENAMED.items():
            if old.encode() in source:
                sys.modules[old] = importlib.import_module(new)
        return compile(source, path, "exec", dont_inherit=True)


@cache
def _watch_imports() -> None:
    """From now on, note each file of the user's that is imported while their code runs."""
    get_code, libraries = SourceFileLoader.get_code, (Path(sysconfig.get_path("stdlib")), PACKAGE)
    written: set[Path] = set()  # by this process, such as a model's program in a temporary file

    def note_writing(event: str, arguments: tuple[Any, ...]) -> None:
        is_writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_writing and str(arguments[0]).endswith(".py"):
            written.add(Path(arguments[0]).absolute())

    def get_watched_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        path = Path(loader.path).absolute()
        is_installed = {"site-packages", "dist-packages"} & set(path.parts)
        is_library = is_installed or any(map(path.is_relative_to, libraries))
        if _Folder.installed and _Folder.is_running and not is_library and path not in written:
            return _Folder.installed.compile(fullname, path)
        return get_code(loader, fullname)

    sys.addaudithook(note_writing)
    SourceFileLoader.get_code = get_watched_code  # type: ignore[method-assign, assignment]
