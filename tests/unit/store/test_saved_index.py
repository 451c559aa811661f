"""The saved index spares a scan, and never changes what is read."""

import os
import shutil
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalmake.cli import cache
from evalmake.errors import EvalmakeError
from evalmake.store import saved_index, scanning
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.lines import encode, parse_block, scan
from evalmake.store.pruning import prune, take_stock
from evalmake.store.requests import Generation
from evalmake.store.retractions import holders, retract, retracted

IDENTITY = "0" * 32


def key(number):
    """Return a key that shares its first digits with a third of the others."""
    return f"{number % 3:08x}{number:024x}"


def record(number, text="text", time_ns=1):
    return encode(Generation(key(number), text, [], "stop"), {}, time_ns)


def append(store, name, data):
    store.admit(IDENTITY, {"name": "m"})
    path = store.folder(IDENTITY) / f"{name}.jsonl"
    with path.open("ab") as file:
        file.write(data)
    return path


def flip(path, position):
    """Change one byte in place, and put the mtime back."""
    before, data = path.stat(), bytearray(path.read_bytes())
    data[position % len(data)] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def read(store):
    index = Index(store, IDENTITY)
    return [int(each["key"][8:], 16) for each in index.records(np.arange(len(index.keys)))]


def command(store, action):
    options = {"unused": False, "identity": [], "older_than": None, "yes": True}
    return cache.run(SimpleNamespace(action=action, store=store.root, **options))


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    append(store, "m", record(0) + record(1))
    return store


@pytest.fixture
def settled(monkeypatch):
    """Trust the times of new files, as those of old files are trusted."""
    monkeypatch.setattr(scanning, "SETTLED_NS", -(10**9))


@pytest.fixture
def frozen_times(monkeypatch, store):
    """Let no write change a file's times."""
    time_ns, fstat = store.segments(IDENTITY)[0].stat().st_ctime_ns, os.fstat

    def frozen(descriptor):
        size = fstat(descriptor).st_size
        return SimpleNamespace(st_size=size, st_mtime_ns=time_ns, st_ctime_ns=time_ns, st_ino=1)

    monkeypatch.setattr(scanning, "os", SimpleNamespace(fstat=frozen))
    monkeypatch.setattr(scanning, "time", SimpleNamespace(time_ns=lambda: time_ns))


@pytest.fixture
def parsed(monkeypatch):
    """Collect the blocks whose lines are checked."""
    blocks = []
    monkeypatch.setattr(scanning, "parse_block", lambda b: blocks.append(b) or parse_block(b))
    return blocks


ACTIONS = ["append", "append", "append", "flip", "tear", "delete", "forget", "prune"]
steps = st.tuples(st.sampled_from(ACTIONS), st.sampled_from("abc"), st.integers(0, 10_000))


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.lists(steps, min_size=10, max_size=30), st.sampled_from([50, 300, 1 << 20]))
def test_after_any_history_the_index_agrees_with_reading_line_by_line(history, block_bytes):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "BLOCK_BYTES", block_bytes)
        store = Store(Path(folder))
        for action, name, number in history:
            path = append(store, name, record(number % 7, time_ns=10**18 + number % 5 * 999))
            if action == "flip":
                Index(store, IDENTITY)
                flip(path, number)
            elif action == "tear":
                os.truncate(path, number % path.stat().st_size)
            elif action == "delete":
                path.unlink()
            elif action == "forget":
                retract(store, IDENTITY, holders(store, IDENTITY, {key(number % 7).encode()}))
            elif action == "prune":
                prune(store, IDENTITY, take_stock(store, IDENTITY, None))
            forgotten, expected, damaged = retracted(store, IDENTITY), {}, set()
            lines = [(line, path) for path in store.segments(IDENTITY) for line in scan(path)]
            for line, path in sorted(lines, key=lambda pair: pair[0].time_ns):
                if line.key is None:
                    damaged.add(path)
                elif line.key not in forgotten[path.name]:
                    expected.setdefault(line.key, (line.key, path, line.offset))
            index = Index(store, IDENTITY)
            paths = [index.segments[number] for number in index.segment_numbers]
            found = zip(index.keys, paths, index.offsets, strict=True)
            assert list(found) == sorted(expected.values())
            assert len(index.damage) == len(damaged)


def test_only_what_is_new_is_scanned(store, settled, parsed):
    assert read(store) == [0, 1]
    parsed.clear()
    assert read(store) == [0, 1] and not parsed
    append(store, "a", record(2))
    append(store, "m", record(5))
    assert read(store) == [0, 1, 2, 5] and parsed == [record(2), record(5)]


def test_a_flipped_byte_is_seen_at_once_though_size_and_mtime_are_the_same(store, settled):
    (segment,) = store.segments(IDENTITY)
    read(store)
    indexed_ns = segment.stat().st_ctime_ns
    flip(segment, -5)
    while segment.stat().st_ctime_ns == indexed_ns:  # The kernel's clock moves in ticks.
        segment.chmod(0o644)
    assert read(store) == [0]
    assert Index(store, IDENTITY).damage == [f"{segment} has 1 damaged line(s)"]


def test_a_change_within_one_tick_of_a_coarse_clock_is_seen_at_once(store, frozen_times):
    read(store)
    flip(store.segments(IDENTITY)[0], -5)
    assert read(store) == [0]


@pytest.mark.parametrize("finder", ["reader", "verify", "prune"])
def test_rot_that_changes_no_time_heals(store, settled, frozen_times, finder):
    read(store)
    flip(store.segments(IDENTITY)[0], -5)
    assert len(Index(store, IDENTITY).keys) == 2
    if finder == "reader":
        with pytest.raises(EvalmakeError, match="Run again"):
            read(store)
    else:
        assert command(store, finder) == (1 if finder == "verify" else 0)
    assert read(store) == [0]
    assert bool(Index(store, IDENTITY).damage) == (finder != "prune")


def test_a_cut_or_changed_index_file_is_made_again(store, settled):
    read(store)
    file = saved_index.index_file(store, IDENTITY)
    intact = file.read_bytes()
    for at in range(len(intact)):
        for damaged in (intact[:at], bytes(at), intact[:at] + b"\xfe" + intact[at + 1 :]):
            file.write_bytes(damaged)
            assert read(store) == [0, 1] and file.read_bytes() == intact


def test_reading_writes_nothing_in_the_store_and_follows_the_umask(store):
    before, umask = sorted(store.root.rglob("*")), os.umask(0o002)
    try:
        read(store)
    finally:
        os.umask(umask)
    assert sorted(store.root.rglob("*")) == before
    assert stat.S_IMODE(saved_index.index_file(store, IDENTITY).stat().st_mode) == 0o664


def test_an_index_that_cannot_be_saved_is_no_error(store, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(saved_index, "INDEXES", tmp_path / "file")
    assert read(store) == [0, 1]


def test_writers_that_save_at_once_each_see_their_own_records(store):
    def write_and_read(number):
        append(store, str(number), record(number))
        return number in read(store)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(2, 40)))
    assert sorted(read(store)) == list(range(40))


@pytest.mark.parametrize("removed_by_another_project", [False, True])
def test_pruning_drops_the_index_of_a_model_that_is_gone(store, removed_by_another_project):
    read(store)
    assert saved_index.index_file(store, IDENTITY).exists()
    if removed_by_another_project:
        shutil.rmtree(store.folder(IDENTITY))
        command(store, "prune")
    else:
        prune(store, IDENTITY, take_stock(store, IDENTITY, set()))
    assert not saved_index.index_file(store, IDENTITY).exists() and not store.identities()


def test_a_copied_project_keeps_its_index(store, tmp_path, monkeypatch, parsed):
    monkeypatch.chdir(tmp_path)
    read(store)
    parsed.clear()
    copy = shutil.copytree(store.root, tmp_path / "copy" / "store")
    monkeypatch.chdir(copy.parent)
    assert read(Store(Path("store"))) == [0, 1] and not parsed
