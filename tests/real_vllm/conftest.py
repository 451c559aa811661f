import pytest


@pytest.fixture
def vllm_spawns(monkeypatch):
    """For a test that starts vLLM's second process from pytest's own.

    An earlier test may have had torch look for a GPU. A fork then cannot use one, and vLLM does not
    notice. evalmake itself starts each engine in a process that has not done so.
    """
    monkeypatch.setenv("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
