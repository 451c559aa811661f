"""Text as the page shows it. Nothing here lets a name or a response become markup."""

import re

from markupsafe import Markup, escape

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PICTURES = 0x2400  # Unicode has a visible sign for each of the first 32 control characters.
_CODE = re.compile(r"`([^`\n]+)`")
_JOINT = re.compile(r"(?<=[_@/,=:])(?=[^\W_])")


def visible(text: str) -> str:
    """Return text with plain line ends, and with a sign such as ␛ for each control character.

    Marks of writing direction stay: they are part of the text, and end with its element.
    """
    return _CONTROLS.sub(_sign, text.replace("\r\n", "\n"))


def _sign(found: re.Match[str]) -> str:
    if found[0] == "\r":
        return "\n"
    return chr(_PICTURES + ord(found[0])) if found[0] < " " else "\N{REPLACEMENT CHARACTER}"


def prose(text: str) -> Markup:
    """Return one of our own messages as HTML, with what it has in backticks set as code."""
    parts = _CODE.split(text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )


def breakable(name: str) -> Markup:
    """Return a name as HTML that may wrap after `_`, `@` and the like, as it does after `-`."""
    return Markup("<wbr>").join(map(escape, _JOINT.split(name)))
