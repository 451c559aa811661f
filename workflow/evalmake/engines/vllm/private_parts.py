"""Reach into vLLM's objects, with a clear error where a release has changed them.

To support a new release, run `make test-vllm` on a CPU and a GPU, and then widen `FITS`.
"""

from operator import attrgetter
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.system.versions import install_command

FITS = ">=0.26,<0.36"


def private_part(owner: Any, path: str) -> Any:
    """Return a dotted attribute of one of vLLM's objects, or say that this vLLM lacks it."""
    try:
        return attrgetter(path)(owner)
    except AttributeError as error:
        raise EvalmakeError(
            f"this build of vLLM lacks `{path}`, which evalmake relies on ({error}). Report that, "
            f"and try another release: {install_command('vllm' + FITS)}"
        ) from error


def replace_part(owner: Any, name: str, value: Any) -> None:
    """Replace an attribute that must exist. Setting a name that vLLM dropped would do nothing."""
    private_part(owner, name)
    setattr(owner, name, value)
