"""One record as one line of JSON, with its checksum, key and time at fixed positions."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evalmake.store.locations import KEY, Keys
from evalmake.store.requests import Result, values_of

_CRC = slice(len('{"crc":"'), len('{"crc":"00000000'))
_CHECKED = len('{"crc":"00000000",')  # The checksum covers the line from here on.
_KEY = slice(_CHECKED + len('"key":"'), _CHECKED + len('"key":"') + 32)
_TIME = slice(_KEY.stop + len('","time":"'), _KEY.stop + len('","time":"') + 20)


class Line(NamedTuple):
    """A record, or a damaged line, in a segment."""

    offset: int
    key: bytes | None  # None if the line is damaged
    time_ns: int


def encode(result: Result, made_by: dict[str, Any], time_ns: int) -> bytes:
    """Return the bytes to append to a segment for one result."""
    return encode_values(result.key, values_of(result) | {"made_by": made_by}, time_ns)


def encode_values(key: str, values: dict[str, Any], time_ns: int) -> bytes:
    """Return one record's bytes.

    An empty line comes first, so that damage to a line break costs one record, not two.
    """
    record = {"key": key, "time": f"{time_ns:020d}"} | values
    body = json.dumps(record, ensure_ascii=False, separators=(",", ":"))[1:].encode() + b"\n"
    return b"\n" + _checksum(body) + body


def _checksum(body: bytes) -> bytes:
    return b'{"crc":"%08x",' % zlib.crc32(body)


def key_of(line: bytes) -> bytes | None:
    """Return the key of a line's record, or None if the line is damaged."""
    is_intact = len(line) > _TIME.stop and line[:_CHECKED] == _checksum(line[_CHECKED:])
    return line[_KEY] if is_intact else None


def scan(segment: Path) -> Iterator[Line]:
    """Yield each record or damaged line, but not a last line that is torn or being written."""
    offset = 0
    with segment.open("rb", buffering=1 << 20) as file:
        for line in file:
            if not line.endswith(b"\n"):
                return
            if line != b"\n":
                key = key_of(line)
                yield Line(offset, key, int(line[_TIME]) if key else 0)
            offset += len(line)


def parse_block(block: bytes) -> tuple[Keys, NDArray[np.uint64], NDArray[np.int64], int]:
    """Return the keys, times and offsets of a block's records, and how many lines are damaged.

    It judges lines as `key_of` does, but many at once, which is several times faster.
    """
    data = np.frombuffer(block + bytes(_TIME.stop), np.uint8)  # Padded to fit one window.
    ends = np.flatnonzero(data == ord("\n")) + 1
    lengths = np.diff(ends, prepend=0)
    is_long_enough = lengths > _TIME.stop
    starts, ends = (ends - lengths)[is_long_enough], ends[is_long_enough]
    heads = sliding_window_view(data, _TIME.stop)[starts]
    bodies = zip((starts + _CHECKED).tolist(), ends.tolist(), strict=True)
    checksums = np.array([zlib.crc32(block[start:end]) for start, end in bodies], ">u4")
    expected = np.tile(np.frombuffer(_checksum(b""), np.uint8), (len(starts), 1))
    expected[:, _CRC] = np.frombuffer(checksums.tobytes().hex().encode(), np.uint8).reshape(-1, 8)
    is_intact = (heads[:, :_CHECKED] == expected).all(axis=1)
    heads = heads[is_intact]
    keys = np.frombuffer(heads[:, _KEY].tobytes(), KEY)
    place_values = np.uint64(10) ** np.arange(20, dtype=np.uint64)[::-1]
    times_ns = (heads[:, _TIME] - ord("0")).astype(np.uint64) @ place_values
    return keys, times_ns, starts[is_intact], int(np.count_nonzero(lengths > 1)) - len(keys)
