"""`evalmake update`, against a Hub on loopback."""

import json
import subprocess
import sys

import pytest

from loopback_hub import LoopbackHub
from project import environment

pytestmark = pytest.mark.slow
CONFIG = """
models: {m: {path: m, engine: openai, options: {base_url: "%s"}}}
tasks:
  t:
    data: {hub: lab/sums, split: test}
    prompt: "{{ q }}"
    scorer: none
    sampling: {max_tokens: 1}
"""


def test_a_pin_moves_only_to_what_the_hub_itself_says(here):
    def update(**env):
        command = [sys.executable, "-m", "evalmake", "update", "--configfile", "config.yaml"]
        env = environment() | hub.env | env
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        (pin,) = json.loads(next(here.rglob("pins.json")).read_text())["pins"]
        return pin["commit"], done.returncode, done.stderr

    with LoopbackHub(here / "hf") as hub:
        (here / "config.yaml").write_text(CONFIG % hub.url)
        cached = hub.commit("dataset", "lab/sums", {"test.csv": b"q\nold\n"})
        assert update()[:2] == (cached, 0)
        latest = hub.commit("dataset", "lab/sums", {"test.csv": b"q\nnew\n"})
        assert update()[:2] == (latest, 0)

        commit, status, said = update(HF_HUB_OFFLINE="1")
        assert (commit, status) == (latest, 1)
        assert "HF_HUB_OFFLINE is set. No pin was moved" in said

        hub.pages["/api/datasets/lab/sums/revision/main"] = [(503, {}, b"")]
        commit, status, said = update()
        assert (commit, status) == (latest, 1)
        assert "cannot be reached" in said
