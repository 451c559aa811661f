"""The recipes of docs/history.md, in real runs."""

import json
import re
import shlex
import shutil
from dataclasses import replace

import pytest

from doc_examples import blocks
from evalmake.stages.report.history.saved_runs import saved_runs
from project import CHECKOUT, Project, sums, sums_task, wait_for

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
    assert row["system"] == row["chat_template_args"] == "default"

    found = json.loads(done.evalmake("diff", "old", "--json").stdout)
    (cell,) = found["changed"]
    expected = {"shots: 1 -> 0", "the data changed", "the prompt changed in 6 of 6 items"}
    assert expected <= set(cell["changes"])
    assert cell["scores"][0]["n"] == 6 and "6 items (q6," in cell["notes"][0]
    assert found["only_before"] == [["a", "likely"]]

    (done / "old/lock.yaml").unlink()  # as after a failed cell
    text = done.evalmake("diff", "old").stdout
    assert "its shots and scorers are unknown" in text and "shots: " not in text


def test_status_and_show_while_a_run_goes_on(done):
    """The job holds at 20 of the 64 new answers. Two tasks share them."""
    done.allow_faults()
    done.write_rows("more.jsonl", sums(16, start=20))
    (done / "own.py").write_text(
        "def long(response, target, row):\n    print('hi')\n    return 7\n"
    )
    sampled = {"data": "more.jsonl", "sampling": {"max_tokens": 4, "n": 4, "temperature": 1}}
    scorers = {"scorer": ["own.py:long", "number"], "rank_by": "number"}
    done.config["tasks"]["own"] = sums_task(**sampled, **scorers)
    done.config["tasks"]["more"] = sums_task(**sampled, scorer="chrf")
    (done / "hold").touch()
    with done.running() as driver:
        wait_for(lambda: len(done.records()) == 12 + 20)
        text = done.evalmake("status").stdout
        cells = json.loads(done.evalmake("status", "--json", "--score").stdout)["cells"]
        shown = done.evalmake("show", "a", "more", "--configfile", "config.yaml").stdout
        unscored = done.evalmake("show", "a", "own", "--limit", "1").stdout
        assert "Did you mean 'more'" in done.evalmake("show", "a", "mroe", fails=True).stderr
        keys = {record["key"] for record in done.records()}
        assert not (done / "results/samples/a/more.parquet").exists()
        (done / "hold").unlink()
        done.finish(driver)

    # The answers that were there then, with the scores that the finished run gave them.
    early = [row for row in done.samples("a", "more") if row["key"] in keys]
    ids = {row["id"] for row in early}
    finished, own, more = cells
    assert (finished["answered"], finished["running_score"]) == (12, None)
    assert finished["score"]["value"] == done.value("a", "sums")
    assert [(c["state"], c["score"]["value"]) for c in done.status()["cells"]] == [
        ("done", pytest.approx(done.value("a", *names)))
        for names in (("sums", "accuracy"), ("own", "long"), ("more", "chrf"))
    ]
    assert [more[key] for key in ("state", "answered", "requests", "score")] == [
        *("partial", 20, 64, None)
    ]
    assert [own["running_score"][key] for key in ("metric", "value", "n")] == ["long", 7, len(ids)]
    assert "Cells: 2 partial, 1 " in text and "--score runs long" in text
    assert re.search(r"more +partial +20 of 64 +chrf +~", text) and "biased to short" in text
    assert shown.startswith("PARTIAL: a on more is not done. 20 of 64") and "biased" in shown
    assert re.findall(r"== (\w+), sample (\d)", shown) == [
        (r["id"], str(r["sample"])) for r in early
    ]
    assert re.findall(r"^ +score  (.+)$", shown, re.M) == [str(row["score"]) for row in early]
    assert "not scored: --score runs long" in unscored and "1 sample(s)" in unscored
    assert done.value("a", "own", "best@4") == 7
    assert "Best of K" in (done / "results/report.html").read_text()
