"""Past a limit, the refusal is clear, and comes under a cap on memory."""

import gzip
import subprocess
import sys

import pytest

from project import environment

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("here")]
CAPPED = """
import resource, sys
from pathlib import Path
from evalmake.config.loading import load_config
from evalmake.errors import EvalmakeError
from evalmake.tasks.templated.items import prepare

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
try:
    task = load_config([Path("config.yaml")]).experiment.tasks["t"]
    prepare(task, {"data": Path(task.data.file)}, 0, False, Path("items.parquet"), str)
except EvalmakeError as error:
    print(error)
"""
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def refusal(here, prompt="{{ q }}", chunk=b'{"q": "x"}\n', times=1, more=""):
    (here / "rows.jsonl.gz").write_bytes(gzip.compress(chunk) * times)
    task = f'{{data: rows.jsonl.gz, prompt: "{prompt}", scorer: none}}'
    (here / "config.yaml").write_text(f"models: {{m: lab/m}}\ntasks: {{t: {task}}}\n{more}")
    command = [sys.executable, "-c", CAPPED]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True)
    assert "MemoryError" not in done.stdout
    return done.stdout


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"chunk": b'{"q": "' + b"x" * 10**7, "times": 20}, "limit of 32,000,000 characters"),
        ({"chunk": (b" " * 9999 + b"\n") * 1000, "times": 300}, "unpacks to more than"),
        ({"more": ALIASES}, "1,000,000"),
        ({"more": "deep: " + "[" * 200 + "]" * 200}, "64"),
        ({"prompt": "{{ q * 10**10 }}"}, "too large"),
        ({"prompt": "{{ 9 ** (9 ** 10) }}"}, "too large"),
        ({"prompt": "{{ q | center(10**10) }}"}, "too large"),
        ({"prompt": "{{ q.ljust(10**10) }}"}, "too large"),
        ({"prompt": "{{ '%9999999999s' % q }}"}, "too large"),
        ({"prompt": "{{ '{:>9999999999}'.format(q) }}"}, "too large"),
        ({"prompt": "{{ (q * 99999) | replace(q, q * 99999) }}"}, "too large"),
        ({"prompt": "{% for a in range(99999) %}{{ q * 99999 }}{% endfor %}"}, "characters"),
        ({"prompt": "{{ q.__class__.__mro__ }}"}, "unsafe"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(here, given, said):
    assert said in refusal(here, **given)


def test_ordinary_input_passes_under_the_same_cap(here):
    assert refusal(here, chunk=b'{"q": "{{ 1 / 0 }}"}\n', times=1000) == ""
