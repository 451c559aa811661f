"""What a program shows the model, and the guards on a user's code."""

import shutil
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from evalmake.errors import EvalmakeError
from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from evalmake.stages.generate.conversations.environments import Host, UserSession
from evalmake.system import preemption
from evalmake.system.file_hashes import hash_bytes
from needs import need
from project import environment

pytestmark = pytest.mark.slow


def test_what_a_program_shows():
    need(shutil.which("bwrap"), "bubblewrap")
    sandbox = Sandbox(timeout_s=1, memory_mb=512)
    shown = {
        "print('a')\n1 + 1": "a\n2",
        "if __name__ == '__main__':\n    print('é')\n    raise SystemExit": "é",
        "print(1)\n1 / 0": "1\nZeroDivisionError: division by zero\n  at: 1 / 0",
        "print('x' * 500)": "x" * 100 + "\n[cut]",
        "while True: pass": "timeout",
        "x = 1": "",
    }
    assert {program: sandbox.output_of(program, 100) for program in shown} == shown


@pytest.mark.parametrize(
    ("hashed", "message"), [(None, "imports late only as it runs"), ("old", "changed while")]
)
def test_code_that_no_key_covers_is_refused(here, monkeypatch, hashed, message):
    monkeypatch.setenv("PYTHONPATH", environment()["PYTHONPATH"])
    source = b"class E:\n    def __init__(self, row, seed):\n        import late"
    Path("e.py").write_bytes(source)
    Path("late.py").touch()
    with (
        closing(Host("e.py:E", {"environment": hashed or hash_bytes(source)})) as host,
        closing(UserSession(host, SimpleNamespace(row={}, seed=0), 60)) as session,
        pytest.raises(EvalmakeError, match=message),
    ):
        session.step({"role": "assistant", "content": ""})


def test_each_sample_draws_numbers_by_its_own_seed(here, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", environment()["PYTHONPATH"])
    source = b"""
from numpy.random import rand
class E:
    def __init__(self, row, seed): ...
    def result(self): return rand()
"""
    Path("e.py").write_bytes(source)
    drawn = []
    with closing(Host("e.py:E", {"environment": hash_bytes(source)})) as host:
        for seed in (1, 2, 1):
            with closing(UserSession(host, SimpleNamespace(row={}, seed=seed), 60)) as session:
                drawn.append(session.result())
    assert drawn[0] == drawn[2] != drawn[1]


def test_a_child_that_slurm_signals_before_its_job_gives_no_verdict(here, monkeypatch):
    """The job's own SIGTERM, which raises `SystemExit`, comes while it waits."""
    need(shutil.which("bwrap"), "bubblewrap")
    monkeypatch.setenv("PYTHONPATH", environment()["PYTHONPATH"])
    monkeypatch.setattr(preemption, "time", SimpleNamespace(sleep=sys.exit))
    signalled = "import signal; signal.raise_signal(signal.SIGTERM)"
    with pytest.raises(SystemExit):
        Sandbox(timeout_s=5, memory_mb=512).output_of(signalled, 100)
    source = f"class E:\n    def __init__(self, row, seed):\n        {signalled}".encode()
    Path("e.py").write_bytes(source)
    with (
        closing(Host("e.py:E", {"environment": hash_bytes(source)})) as host,
        closing(UserSession(host, SimpleNamespace(row={}, seed=0), 60)) as session,
        pytest.raises(SystemExit),
    ):
        session.result()


def test_a_key_may_cover_a_module_that_only_the_transform_imports():
    with closing(Host("e.py:E", {"environment": "a", "environment:helper": "b"})) as host:
        host.check_code({"environment": "a"})
        with pytest.raises(EvalmakeError, match="changed while"):
            host.check_code({"environment": "a", "environment:helper": "c"})
