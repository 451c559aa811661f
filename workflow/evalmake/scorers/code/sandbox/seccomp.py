"""A system-call filter that keeps a program to one process, and to the memory of that process.

A limit on processes would not do: the kernel waives it for root, as which many containers run.
"""

import errno
import platform
import struct

from evalmake.errors import EvalmakeError

# For each machine: its audit code, the number of `clone`, and the calls that are refused
# (fork and vfork where they exist, clone3, memfd_create, shmget and unshare).
_MACHINES = {
    "x86_64": (0xC000003E, 56, (57, 58, 435, 319, 29, 272)),
    "aarch64": (0xC00000B7, 220, (435, 279, 194, 97)),
}
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16  # offsets in the kernel's `seccomp_data`
_ALLOW = 0x7FFF0000
_REFUSE = 0x00050000 | errno.ENOSYS  # On this error, libc tries `clone` in place of `clone3`.
_X32_CALL, _CLONE_THREAD = 0x40000000, 0x10000


def one_process_filter() -> bytes:
    """A classic BPF program, as `bwrap --seccomp` reads it. Threads are allowed."""
    if platform.machine() not in _MACHINES:
        raise EvalmakeError(f"the sandbox runs on {' and '.join(_MACHINES)} only")
    architecture, clone, refused = _MACHINES[platform.machine()]
    # An operation, its value, and where it goes if true and if false. None is the next step.
    steps: list[tuple[int, int, int | None, int | None]] = [
        (_LOAD, _ARCHITECTURE, None, None),
        (_IF_EQUAL, architecture, None, _REFUSE),
        (_LOAD, _NUMBER, None, None),
        (_IF_ANY_BIT, _X32_CALL, _REFUSE, None),
        *((_IF_EQUAL, number, _REFUSE, None) for number in refused),
        (_IF_EQUAL, clone, None, _ALLOW),
        (_LOAD, _FIRST_ARGUMENT, None, None),
        (_IF_ANY_BIT, _CLONE_THREAD, _ALLOW, _REFUSE),
        (_RETURN, _ALLOW, None, None),
        (_RETURN, _REFUSE, None, None),
    ]
    places = {_ALLOW: len(steps) - 2, _REFUSE: len(steps) - 1}
    return b"".join(
        struct.pack("HBBI", code, *(places[to] - at - 1 if to else 0 for to in jumps), value)
        for at, (code, value, *jumps) in enumerate(steps)
    )
