"""Fixtures that many tests share."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

import tiny_models
from project import Project

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Give one worker all the tests that share a module's fixture, so that it is made only once."""
    if not config.pluginmanager.hasplugin("xdist"):  # as in the environment of real vLLM
        return
    for item in items:
        fixtures = item._fixtureinfo.name2fixturedefs.values()
        is_sharing = any(each[-1].scope == "module" for each in fixtures)
        if is_sharing and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session")
def tiny():
    """A folder of checkpoints: a, b, c; lora1 and lora2 on a; merged1 and merged2. Do not edit."""
    recipe = hashlib.sha256(Path(tiny_models.__file__).read_bytes()).hexdigest()[:12]
    folder = Path(tempfile.gettempdir()) / f"evalmake-tiny-{os.getuid()}-{recipe}"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            tiny_models.write_all(folder)
            (folder / "done").touch()
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(tmp_path, tiny):
    return Project(tmp_path / "project", tiny)
