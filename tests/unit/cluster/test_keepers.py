"""When a kept engine may be reused, and who may reach it."""

import importlib
import os
import socket
import sys
import tempfile
import uuid
from dataclasses import replace

import pytest

from evalmake.cluster.keepers import sockets, surroundings
from evalmake.cluster.keepers.records import keepers_folder, live_keepers
from evalmake.engines.interface import Savings, Workload
from evalmake.engines.vllm.arguments import (
    choose_processes,
    engine_arguments,
    set_environment,
    what_is_lacking,
)
from evalmake.errors import EvalmakeError
from evalmake.models.contents import Folders
from evalmake.models.resolved import ResolvedModel
from evalmake.system.loaded_code import is_unchanged, loaded_code

MODEL = ResolvedModel({}, Folders("", ""), "", "vllm", "bfloat16", 1, {}, 32768)
KEPT, H100 = Workload(1500, seconds=1, is_kept=True), 80 << 30


def test_code_libraries_variables_gpus_and_folder_count_and_the_terminal_does_not(
    here, monkeypatch
):
    for name in ("package", "site", "elsewhere"):
        (here / name).mkdir()
    monkeypatch.setattr(surroundings, "PACKAGE", here / "package")
    usual = {"PYTHONPATH": str(here / "site"), "CUDA_VISIBLE_DEVICES": "0"}

    def digest(engine="vllm", deterministic=False, **more):
        return surroundings.surroundings(usual | more, engine, deterministic)

    assert digest() == digest(TMUX_PANE="%3", SHLVL="2", PYTHONPATH=f"{here}/site:{here}/site")
    seen = [digest(), digest("transformers"), digest(deterministic=True)]
    seen += [digest(CUDA_VISIBLE_DEVICES="1"), digest(MY_KERNEL="new"), digest(PYTHONPATH="x")]
    for change in (
        lambda: (here / "package/engine.py").write_text("a"),
        lambda: (here / "package/engine.py").write_text("ab"),
        lambda: (here / "site/vllm-0.30.dist-info").mkdir(),
        lambda: monkeypatch.chdir(here / "elsewhere"),
    ):
        change()
        seen.append(digest())
    assert len(set(seen)) == len(seen)


def test_an_edit_to_a_loaded_library_is_seen(tmp_path, monkeypatch):
    (tmp_path / "editable_plugin.py").write_text("A = 1")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("editable_plugin")
    code = loaded_code()
    del sys.modules["editable_plugin"]
    assert is_unchanged(code)
    (tmp_path / "editable_plugin.py").write_text("A = 22")
    assert not is_unchanged(code)


@pytest.mark.parametrize(
    ("wanted", "lack"),
    [
        ({"longest": 8191, "seconds": 100, "generates": False}, None),
        ({"longest": 8192}, "this long"),
        ({"top_logprobs": 500}, "log-probabilities"),
        ({"adapters": 1, "lora_rank": 8}, "adapters"),
        ({"scores_spans": True}, "several tokens"),
        ({"savings": Savings(1)}, "small batches"),
        ({"seconds": 1e5}, "compile"),
    ],
)
def test_vllm_is_woken_only_for_work_that_it_was_sized_for(wanted, lack):
    other = replace(KEPT, **wanted)
    found = what_is_lacking(MODEL, KEPT, other, H100)
    assert lack in found if lack else found is None
    assert what_is_lacking(MODEL, other, other, H100) is None


def test_only_an_engine_that_is_kept_pays_for_sleep_and_for_graphs_that_it_has_no_use_for_yet():
    scoring = replace(KEPT, generates=False)
    kept, brief = (
        engine_arguments(MODEL, replace(scoring, is_kept=k), H100) for k in (True, False)
    )
    assert kept["enable_sleep_mode"] and "compilation_config" in kept
    assert "enable_sleep_mode" not in brief and brief["enforce_eager"]


@pytest.mark.parametrize(("seconds", "mode"), [(0.1, 0), (500, 0), (700, None)])
def test_any_generation_has_graphs_up_to_its_largest_batch_and_only_long_work_is_compiled(
    seconds, mode
):
    given = engine_arguments(MODEL, Workload(1500, seconds), H100)
    assert given["compilation_config"].get("mode") == mode
    assert max(given["compilation_config"]["cudagraph_capture_sizes"]) == given["max_num_seqs"]


@pytest.mark.parametrize(
    ("seconds", "imports_again", "is_second_process"),
    [(1, False, "0"), (20, False, "1"), (20, True, "0"), (200, True, "1")],
)
def test_short_work_never_pays_for_a_second_import(
    monkeypatch, seconds, imports_again, is_second_process
):
    monkeypatch.setattr(os, "environ", {})
    choose_processes(Workload(100, seconds), False, imports_again)
    assert os.environ == {"VLLM_ENABLE_V1_MULTIPROCESSING": is_second_process}


@pytest.mark.parametrize("length", [70, 71, 200])
def test_vllms_sockets_fit_however_long_the_temporary_folders_path_is(monkeypatch, here, length):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(here)})
    monkeypatch.setattr(tempfile, "tempdir", "/".ljust(length, "x"))
    set_environment(deterministic=False)
    folder = os.environ.get("VLLM_RPC_BASE_PATH", tempfile.gettempdir())
    assert len(f"{folder}/{uuid.uuid4()}") <= 107
    assert (folder == tempfile.gettempdir()) == (length == 70)


def test_a_folder_that_others_can_enter_or_a_link_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    folder = keepers_folder()
    assert live_keepers() == []
    folder.mkdir(mode=0o700)
    folder.chmod(0o750)
    with pytest.raises(EvalmakeError, match="for you alone"):
        live_keepers()
    folder.chmod(0o700)
    folder.symlink_to(folder.rename(tmp_path / "moved"))
    with pytest.raises(EvalmakeError, match="for you alone"):
        live_keepers()


@pytest.mark.parametrize("is_owner", [True, False])
def test_only_the_owner_is_answered(here, monkeypatch, is_owner):
    owner = os.getuid() + (not is_owner)
    monkeypatch.setattr(os, "getuid", lambda: owner)
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as caller:
        listener.bind("test.socket")
        listener.listen()
        caller.connect("test.socket")
        assert bool(sockets.answer(listener)) == is_owner
