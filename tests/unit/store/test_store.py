"""Whatever is done to a segment's bytes, a record is read as it was written or not at all."""

import json
import shutil
import tempfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalmake.errors import ConfigError
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.store.keys import packed, request_key, sample_seed, tokens_digest
from evalmake.store.pruning import prune, take_stock
from evalmake.store.requests import Decoding, Generation, parse_decoding
from evalmake.store.retractions import holders, retract
from evalmake.store.writer import SegmentWriter
from project import CHECKOUT

IDENTITY = "0" * 32
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=100)
texts = st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=6)
tokens = st.lists(st.integers(0, 300_000), min_size=1, max_size=20)


def write(store, answers, close=True):
    writer = SegmentWriter(store, IDENTITY, {"name": "m"})
    for number, text in answers.items():
        writer.append(Generation(f"{number:032x}", text, [number], "stop"), {"engine": "e"})
    if close:
        writer.close()
    return writer


def read(store):
    index = Index(store, IDENTITY)
    return {int(r["key"], 16): r["text"] for r in index.records(np.arange(len(index.keys)))}


@SEEDED
@given(texts, st.data())
def test_a_cut_loses_only_what_was_cut_and_is_no_damage(answers, data):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        segment = write(store, dict(enumerate(answers))).path
        kept = segment.read_bytes()[: data.draw(st.integers(0, segment.stat().st_size))]
        segment.write_bytes(kept)
        assert read(store) == dict(enumerate(answers[: kept.count(b"\n") // 2]))
        assert not Index(store, IDENTITY).damage


@SEEDED
@given(texts, st.data(), st.integers(1, 255))
def test_a_changed_byte_costs_exactly_one_record(answers, data, mask):
    with tempfile.TemporaryDirectory() as folder:
        store, written = Store(Path(folder)), dict(enumerate(answers))
        segment = write(store, written).path
        content = bytearray(segment.read_bytes())
        content[data.draw(st.integers(0, len(content) - 1))] ^= mask
        segment.write_bytes(content)
        found = read(store)
        assert found.items() < written.items() and len(found) == len(written) - 1


@SEEDED
@given(
    st.lists(st.tuples(st.sampled_from(["write", "forget", "prune"]), st.sets(st.integers(0, 5))))
)
def test_any_history_reads_as_a_dict_in_which_the_first_write_wins(steps):
    with tempfile.TemporaryDirectory() as folder:
        store, expected = Store(Path(folder)), {}
        store.admit(IDENTITY, {})
        for turn, (action, numbers) in enumerate(steps):
            if action == "write":
                write(store, dict.fromkeys(numbers, str(turn)))
                expected = dict.fromkeys(numbers, str(turn)) | expected
            elif action == "forget":
                retract(store, IDENTITY, holders(store, IDENTITY, {b"%032x" % n for n in numbers}))
                expected = {n: text for n, text in expected.items() if n not in numbers}
            elif store.identities():
                prune(store, IDENTITY, take_stock(store, IDENTITY, None))
            assert read(store) == expected


def test_pruning_spares_a_segment_that_is_being_written(tmp_path):
    store = Store(tmp_path)
    writer = write(store, {1: "one"}, close=False)
    prune(store, IDENTITY, take_stock(store, IDENTITY, set()))
    writer.append(Generation(f"{2:032x}", "two", [], "stop"), {})
    writer.close()
    assert read(store) == {1: "one", 2: "two"}


@SEEDED
@given(tokens, tokens, st.text(), st.text(), st.none() | st.integers(0, 2**31))
def test_keys_are_equal_only_if_everything_is(first, second, salt, other_salt, seed):
    def key(salt, ids, seed):
        return request_key(salt, IDENTITY, tokens_digest(packed(ids)), Decoding(max_tokens=1), seed)

    assert (key(salt, first, seed) == key(salt, second, seed)) == (first == second)
    assert (key(salt, first, seed) == key(other_salt, first, seed)) == (salt == other_salt)
    assert key(salt, first, seed) != key(salt, first, (seed or 0) + 1)


def test_every_decoding_setting_is_in_the_key():
    def another(value):
        if isinstance(value, bool):
            return not value
        return ("x",) if value == () else 7 if value is None else value + 1

    variants = [replace(Decoding(), **{f.name: another(f.default)}) for f in fields(Decoding)]
    keys = {request_key("", IDENTITY, "t", each, None) for each in (Decoding(), *variants)}
    assert len(keys) == len(variants) + 1
    assert all(parse_decoding(each.to_json()) == each for each in variants)


def test_seeds_differ_by_run_item_and_sample():
    seeds = [
        sample_seed(run, f"{item}", n) for run in (0, 1) for item in range(30) for n in range(30)
    ]
    assert len(set(seeds)) == len(seeds)


def test_format_1_still_opens(tmp_path):
    """The fixture is never to be made again: it is what the first release wrote."""
    store = Store(CHECKOUT / "tests/fixtures/export_1/store")
    indexes = [Index(store, identity) for identity in store.identities()]
    records = [r for index in indexes for r in index.records(np.arange(len(index.keys)))]
    assert not any(index.damage for index in indexes)
    assert (sum("text" in r for r in records), sum("logprob" in r for r in records)) == (9, 6)
    assert indexes[0].find(np.array([b"f" * 32], KEY)).tolist() == [-1]
    newer = shutil.copytree(store.root, tmp_path / "store")
    (newer / "format.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(ConfigError, match="Upgrade evalmake"):
        Store(newer)
