"""Refuse a version of a dependency whose private parts evalmake does not know."""

import shlex
import sys

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from evalmake.errors import EvalmakeError


def install_command(requirement: str) -> str:
    """Return a command that installs a requirement where evalmake runs."""
    return shlex.join([sys.executable, "-m", "pip", "install", requirement])


def check_version(package: str, found: str, fits: str) -> None:
    if Version(found).base_version not in SpecifierSet(fits):
        raise EvalmakeError(
            f"this release of evalmake works with {package}{fits}, but {found} is installed. "
            f"Run: {install_command(package + fits)}"
        )
