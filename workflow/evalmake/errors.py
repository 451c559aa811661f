"""The errors that are shown as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalmakeError(Exception):
    """Something a user can mend. Raised by a stage, it fails only the cells that need it."""


class ConfigError(EvalmakeError):
    """A mistake in the config. It stops the whole run, before any model loads."""


class Unavailable(EvalmakeError):
    """Work that needs the weights of a deleted checkpoint. It is reported, and fails nothing."""


def suggest(found: str, valid: Iterable[str]) -> str:
    """Say what would work in place of a name that is not among the valid ones."""
    names = sorted(valid)
    close = get_close_matches(found, names, n=1)
    hint = f"Did you mean '{close[0]}'? " if close else ""
    return f"{hint}Choose from: {some(names, 40) or '(nothing)'}"


def some(names: Iterable[object], most: int = 5) -> str:
    """List the first few of many names, and count the others."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
