"""Find a part by its name, among the built-in ones and those that other packages add."""

import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib.metadata import EntryPoint, PackageNotFoundError, entry_points, version
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Generic, Protocol, TypeVar

from evalmake.bundle import PACKAGE
from evalmake.errors import ConfigError
from evalmake.system.digests import digest
from evalmake.system.file_hashes import signature
from evalmake.system.loaded_code import imported_files

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Declaration(Protocol):
    @property
    def libraries(self) -> tuple[str, ...]: ...


Info = TypeVar("Info", bound=Declaration)


class Registry(Generic[Info]):
    """Declarations by name. Each is imported when it is first asked for."""

    def __init__(self, kind: type[Info], group: str, built_in: Mapping[str, str]) -> None:
        """`group` is that of the entry points. A built-in wins over a plugin of the same name."""
        self._kind, self._group, self.built_in = kind, group, built_in
        self._loaded: dict[str, Info] = {}

    @cached_property
    def _plugins(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=self._group)}

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self._plugins

    def __iter__(self) -> Iterator[str]:
        return iter({**self.built_in, **self._plugins})

    def __getitem__(self, name: str) -> Info:
        if name not in self._loaded:
            target = self.built_in.get(name) or self._plugins[name].value
            named = f"'{name}' of {self._group} ({target})"
            try:
                found = resolve_name(target)
            except Exception as error:
                raise ConfigError(f"{named} cannot be loaded: {error!r}") from error
            if not isinstance(found, self._kind):
                raise ConfigError(f"{named} must be a {self._kind.__name__}")
            self._loaded[name] = found
        return self._loaded[name]

    def usable(self) -> Iterator[tuple[str, Info]]:
        """Yield every declaration that loads, so that a broken plugin stops only its own users."""
        for name in self:
            with suppress(ConfigError):
                yield name, self[name]

    def libraries(self, used: Iterable[str]) -> list[str]:
        """Return the libraries of all built-ins, and the used plugins' packages with theirs."""
        found = [library for name in self.built_in for library in self[name].libraries]
        for name in used:
            if (point := self._plugin(name)) and point.dist:
                found += [point.dist.name, *self[name].libraries]
        return found

    def plugin_hash(self, name: str) -> str:
        """Return a value that changes when a plugin is edited or upgraded, or "" for a built-in."""
        if not ((point := self._plugin(name)) and point.dist):
            return ""
        files = {Path(str(file.locate())) for file in point.dist.files or []}
        # An editable install lists none of its sources.
        if package := find_spec(point.module.partition(".")[0]):
            folders = package.submodule_search_locations or []
            files.update(file for folder in folders for file in Path(folder).rglob("*"))
            files.add(Path(package.origin or ""))
        own = sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts)
        return digest([signature(own), versions([point.dist.name, *self[name].libraries])])

    def _plugin(self, name: str) -> EntryPoint | None:
        return None if name in self.built_in else self._plugins.get(name)


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Return the version of each of these libraries that is installed."""
    found = {}
    for name in libraries:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def editable_modules() -> list[Path]:
    """Return the imported files that are not part of Python, evalmake or an installed library."""
    return list(filter(is_editable, map(Path, imported_files())))


def is_editable(file: Path) -> bool:
    """Return whether a file is not part of Python, evalmake or an installed library."""
    if {"site-packages", "dist-packages"} & set(file.parts):
        return False
    return not (file.is_relative_to(_STANDARD_LIBRARY) or file.is_relative_to(PACKAGE))
