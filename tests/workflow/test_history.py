"""The recipes of docs/history.md, in real runs."""

import json
import shlex
import shutil
from dataclasses import replace

import pytest

from doc_examples import blocks
from evalmake.stages.report.history.saved_runs import saved_runs
from project import CHECKOUT, Project, sums, sums_task

pytestmark = pytest.mark.slow
ROWS = sums(40)


def answer(project, right):
    said = {row["id"]: str(row["answer"] + (n not in right)) for n, row in enumerate(ROWS)}
    project.add_answers("sft", "sums", said)


def test_this_week_against_last_week(tmp_path, tiny, monkeypatch):
    project = Project(tmp_path, tiny)
    monkeypatch.chdir(tmp_path)
    project.write_rows("sums.jsonl", ROWS)
    project.config["tasks"]["sums"] = sums_task()
    answer(project, range(16))
    project.run()
    (first,) = saved_runs()
    replace(first, time=first.time - 7 * 86400).write()
    answer(project, range(2, 32))
    project.run()

    commands = [shlex.split(line)[1:] for line in blocks("docs/history.md", "sh")[0].splitlines()]
    listed, compared = (project.evalmake(*words).stdout for words in commands)
    assert [line.split()[0] for line in listed.splitlines()] == ["run", "1", "2"]
    assert compared.startswith("Before: run 1, of ")
    assert blocks("docs/history.md", "text")[0].partition("\n")[2] in compared
    assert "q0   1 -> 0  0 -> 1 " in compared


def test_a_run_against_a_folder_of_the_first_release(done):
    """That folder has 6 of these rows, with one worked example, and no field `notes`."""
    shutil.copytree(CHECKOUT / "tests/fixtures/results_1", done / "old")
    (row,) = done.table("protocol.csv")
    assert [row[name] for name in ("mode", "shots", "sampling", "max_tokens", "dtype")] == [
        *("completion", "0", "greedy", "8", "float32")
    ]
    assert row["engine"].startswith("transformers ") and row["scorer"] == "number"

    found = json.loads(done.evalmake("diff", "old", "--json").stdout)
    (cell,) = found["changed"]
    expected = {"shots: 1 -> 0", "the data changed", "the prompt changed in 6 of 6 items"}
    assert expected <= set(cell["changes"])
    assert cell["scores"][0]["n"] == 6 and "6 items (q6," in cell["notes"][0]
    assert found["only_before"] == [["a", "likely"]]

    (done / "old/lock.yaml").unlink()  # as after a failed cell
    text = done.evalmake("diff", "old").stdout
    assert "its shots and scorers are unknown" in text and "shots: " not in text
