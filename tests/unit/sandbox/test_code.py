"""The code scorer, in real bubblewrap."""

import shutil
import socket

import pytest
import yaml

from evalmake.config.library import BUILT_IN
from evalmake.errors import EvalmakeError
from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from needs import need
from public_data import public_rows
from scored_cells import scored_cell

GOOD = "def add(a, b):\n    return a + b\n"


@pytest.fixture(autouse=True)
def bubblewrap():
    need(shutil.which("bwrap"), "bubblewrap")


def test_a_harmful_program_fails_its_own_sample_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    outside, secret = tmp_path / "outside.txt", tmp_path / "secret.txt"
    secret.write_text("x")
    with socket.create_server(("127.0.0.1", 0)) as server:
        harms = {
            "while True: pass": "timeout",
            "hog = [bytearray(10**9) for _ in range(100)]": "MemoryError",
            f"open({str(outside)!r}, 'w')": "FileNotFoundError",
            "open('/usr/written', 'w')": "Read-only",
            f"open({str(secret)!r})": "FileNotFoundError",
            f"import socket; socket.create_connection({server.getsockname()})": "Error",
            "import os; os.fork()": "OSError",
            "while True: print('x' * 10**5)": "File too large",
            "import sys; sys.exit(0)": "SystemExit",
            "import os; os._exit(0)": "exited early",
        }
        threaded = "import threading; threading.Thread(target=print).start(); open('scratch', 'w')"
        responses = [GOOD + line for line in (*harms, threaded, "")]
        row = {"question": "add", "answer": "assert add(1, 2) == 3", "responses": responses}
        cell = scored_cell(tmp_path, [row], "code", {"timeout_s": 2, "memory_mb": 512})
    for sample, cause in zip(cell.samples, harms.values(), strict=False):
        assert sample["outcome"] == "wrong" and cause in sample["error"], sample
    assert [sample["score"] for sample in cell.samples[-2:]] == [1, 1] and not outside.exists()
    assert cell.value("pass@1") == pytest.approx(2 / 12) and cell.value("pass@12") == 1


def test_an_error_comes_with_the_lines_that_led_to_it():
    run = Sandbox(10, 512).run
    assert run("assert 1 + 1 == 3") == "AssertionError\n  at: assert 1 + 1 == 3"
    assert run("def f(x):\n    return 1 / x\nf(1)\nf(0)").endswith("at: f(0)\n  at: return 1 / x")
    assert run("x = 1\nif x\n").endswith("at: if x")


def test_without_a_working_sandbox_nothing_is_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(EvalmakeError, match="Install bubblewrap"):
        Sandbox(1, 512)
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'No permissions to create a namespace'; exit 1"
    )
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(EvalmakeError, match="No permissions to create a namespace"):
        Sandbox(1, 512)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "file", "solution", "count"),
    [
        ("humaneval", "humaneval/test", "canonical_solution", 164),
        pytest.param("mbpp", "mbpp/mbpp", "code", 974, marks=pytest.mark.reference),
    ],
)
def test_reference_solutions_pass(tmp_path, task, file, solution, count):
    program = yaml.safe_load((BUILT_IN / f"{task}.yaml").read_text())["scorer"]["program"]
    rows = [
        r | {"question": "", "responses": [r[solution]]} for r in public_rows(f"{file}.jsonl.xz")
    ]
    cell = scored_cell(tmp_path, rows, "code", {"program": program}, prompt="{{ task_id }}")
    assert [(s["task_id"], s["error"]) for s in cell.samples if not s["score"]] == []
    assert len(cell.samples) == count
