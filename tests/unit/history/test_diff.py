"""Runs are kept compactly, found by their names, and compared on the same items only."""

import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from scipy.stats import binomtest

from evalmake.cli import main
from evalmake.diff.changes import changed_lines, protocol_changes
from evalmake.diff.moments import end_of
from evalmake.diff.names import paired_names
from evalmake.errors import EvalmakeError
from evalmake.stages.report.cells import Evidence, Missing, Scored
from evalmake.stages.report.csv_files import write_csv
from evalmake.stages.report.findings import analyse
from evalmake.stages.report.history.keep import keep_run
from evalmake.stages.report.history.saved_runs import saved_runs
from evalmake.stages.report.protocol import Protocol, TaskProtocol, cell_protocol
from evalmake.stages.report.summary import SUMMARY_COLUMNS, summary_rows
from evalmake.system.layout import Layout
from reported_run import scored_run
from scored_cells import scored_cell

ROWS = [{"id": f"q{n}", "question": f"What is {n} squared?", "answer": n * n} for n in range(20)]
RENUMBERED = [row | {"id": f"n{at}"} for at, row in enumerate(reversed(ROWS))]


def run(right, rows=ROWS, results="results", model="m", scorer="number", missing=(), **task):
    """Score and keep one cell. `right` has the numbers of the rows that are answered correctly."""
    layout, scratch = Layout(Path(results)), Path("scratch")
    scratch.mkdir(exist_ok=True)
    _, outline, _ = scored_run(scratch, {(model, "t"): [[1]]})
    said = [
        row | {"responses": [f"It is {row.get('answer', 0) + (at not in right)} for sure"]}
        for at, row in enumerate(rows)
    ]
    Path("drop.py").write_text("def said(row):\n    row.pop('responses')\n    return row\n")
    cell = scored_cell(scratch, said, scorer, **{"transform": "drop.py:said"} | task)
    files = layout.table("score", model, "t"), layout.samples(model, "t")
    for name, place in zip(("values", "samples"), files, strict=True):
        place.parent.mkdir(parents=True, exist_ok=True)
        (scratch / f"{name}.parquet").rename(place)
    protocol = cell_protocol(
        model, "t", TaskProtocol(scorers=[{"name": scorer}]), cell.collected, {}
    )
    scored = Scored(model, "t", *files, cell.receipt, cell.collected, protocol)
    findings = analyse(layout, outline, Evidence([scored], list(missing)))
    write_csv(layout.results / "summary.csv", SUMMARY_COLUMNS, summary_rows(findings))
    return keep_run(findings)


@pytest.fixture
def say(here, capsys):
    def command(*words, fails=False):
        assert main(words) == fails
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return command


def kept_files():
    return {path for path in Path(".evalmake/runs").rglob("*") if path.is_file()}


def test_differences_and_flips_against_arithmetic(say):
    run(range(8))
    run(range(1, 17))
    (cell,) = say("diff", "--json")["changed"]
    (score,) = cell["scores"]
    assert (score["before"], score["after"], score["diff"], score["n"]) == (0.4, 0.8, 0.4, 20)
    assert score["p"] == pytest.approx(binomtest(1, 10).pvalue)
    assert 0 < score["ci_low"] < 0.4 < score["ci_high"]
    assert {f["id"]: f["after"] for f in score["flips"]} == {"q0": 0} | {
        f"q{n}": 1 for n in range(8, 17)
    }
    text = say("diff", "1", "2")
    assert "q0   1 -> 0  0 -> 1 " in text and "What is 0 squared?" in text and " better" in text
    assert "4 of 10 item(s)" in text and "10 of 10 item(s)" in say("diff", "--flips", "9")
    assert "Nothing changed in 1 of 1" in say("diff", "last")


def edited(at, **fields):
    return [row | fields if place == at else row for place, row in enumerate(ROWS)]


RENAMED = [
    {"id": r["id"], "text": r["question"], "question": None, "answer": r["answer"]} for r in ROWS
]


@pytest.mark.parametrize(
    ("later", "paired"),
    [
        ({"prompt": "Q: {{ question }}"}, 20),
        ({"rows": [row | {"level": 1} for row in ROWS], "prompt": "Q: {{ question }}"}, 20),
        ({"rows": ROWS[::-1]}, 20),
        ({"rows": RENUMBERED}, 20),
        ({"limit": 5}, 5),
        ({"rows": edited(3, question="What is 9?")}, 19),
        ({"rows": edited(3, answer=9.5)}, 19),  # The other answers become floats, and are the same.
        ({"rows": [ROWS[(n + 1) % 20] | {"id": f"q{n}"} for n in range(20)]}, 20),
        ({"rows": [r | {"question": f"And {r['id']}?"} for r in ROWS]}, 0),
        ({"rows": RENAMED, "prompt": "{{ text }}"}, 0),
        ({"prompt": "Root of {{ answer }}?", "target": "{{ id[1:] }}9"}, 0),
    ],
)
def test_only_the_same_items_are_paired(say, later, paired):
    run([at for at, row in enumerate(ROWS) if row["answer"] % 3])
    rows = later.get("rows", ROWS)
    run([at for at, row in enumerate(rows) if row["answer"] % 3], scorer="text", **later)
    (cell,) = say("diff", "--json")["changed"]
    assert sum(score["n"] for score in cell["scores"]) == paired
    assert bool(cell["notes"]) == (paired < 20)
    # Each item is answered as before, so a flip would show a pair of different items.
    run([at for at, row in enumerate(rows) if row["answer"] % 3], **later)
    scores = [score for c in say("diff", "1", "--json")["changed"] for score in c["scores"]]
    assert not any(score["flips"] for score in scores)


def test_a_field_that_no_prompt_shows_parts_items_unless_it_is_ignored(say):
    run([0], [row | {"tests": "a"} for row in ROWS])
    run([1], [row | {"tests": "b"} for row in edited(3, question="Other?")])
    assert "20 items (q0, q1, q2 and 17 more) under the same id" in say("diff")
    for ignored in (["tests"], ["tests", "question"]):
        found = say("diff", "--json", *(f"--ignore-field={name}" for name in ignored))
        assert found["changed"][0]["scores"][0]["n"] == 19


def test_shuffled_choices_are_the_same_item(say):
    asked = {"choices": ["{{ answer }}", "x", "y"], "target": "A", "scorer": "choice"}
    asked["prompt"] = "{{ question }} {{ choices | lettered }}"
    run([], **asked)
    run([], shuffle_choices=True, **asked)
    (cell,) = say("diff", "--json")["changed"]
    assert cell["scores"][0]["n"] == 20 and "the prompt changed" in cell["changes"][0]


def test_corpus_and_graded_metrics_are_compared_on_the_paired_items(say):
    texts = {"target": "It is {{ answer }} for sure"}
    for scorer in ("chrf", "rouge"):
        run(range(10), scorer=scorer, **texts)
        run(range(10), ROWS[:10], scorer=scorer, **texts)
        for score in say("diff", "--json", "--metric", "all")["changed"][0]["scores"]:
            assert (score["n"], score["diff"]) == (10, 0)
    assert "no metric is in both runs" in say("diff", "1")


def test_what_did_not_change_is_not_kept_twice(say):
    run([0])
    first = kept_files()
    run([0])
    assert kept_files() == first
    run([0, 1])
    assert sorted(path.suffix for path in kept_files() - first) == [".gz", ".json", ".parquet"]
    assert len(list(Path("results/work/snapshot").iterdir())) == 5


def test_runs_by_name_time_and_folder(say):
    assert "No run has been kept" in say("history")
    run([0])
    replace(saved_runs()[0], time=datetime(2020, 3, 6, 17).timestamp()).write()
    shutil.copytree("results", "copy")
    run([0, 1], results="trial", model="other", limit=5)
    run([0, 1, 2], missing=[Missing("m", "u", "no data")])
    say("history", "1", "--name", "submitted")
    for name in ("1", "submitted", "previous", "last-week", "2020-03-06", "3 days ago", "copy"):
        found = say("diff", name, "--json")
        assert found["changed"][0]["scores"][0]["before"] == 0.05, name
        assert found["notes"] == ["these failed in the run after: m on u"]
    assert "other is compared with m" in say("diff", "results", "trial")
    listed = say("history").splitlines()
    assert listed[1].split()[:5] == ["1", "2020-03-06", "17:00", "submitted", "results/"]
    assert "trial/" in listed[2] and "1 more failed" in listed[3]
    assert say("history", "submitted", "--csv", "summary") == Path("copy/summary.csv").read_text()
    assert "0.050" in say("history", "1") and ",number," in say("history", "--csv", "protocol")
    for words, message in (
        (["diff", "2020-03-05"], "has no run from 2020-03-05 23:59 or before. Its first is run 1"),
        (["diff", "submited"], "Did you mean 'submitted'?"),
        (["diff", "scratch"], "scratch has no summary.csv"),
        (["diff", "--model", "n"], "the run before has no model 'n'"),
        (["diff", "--metric", "acuracy"], "Did you mean 'accuracy'?"),
        (["history", "--name", "submitted"], "is another run's name"),
        (["history", "--name", "friday"], "a time"),
    ):
        assert message in say(*words, fails=True)


BEFORE, AFTER = ["t@n=0", "t@n=5", "u"], ["t@n=5", "t@n=8", "u@plain,n=5", "v"]


@pytest.mark.parametrize(
    ("word", "pairs"),
    [
        ("t@n=5", {"t@n=5": "t@n=5"}),
        ("t@n=0=t@n=8", {"t@n=0": "t@n=8"}),
        ("u=u@plain,n=5", {"u": "u@plain,n=5"}),
        ("t", {name: name for name in ("t@n=0", "t@n=5", "t@n=8")}),
    ],
)
def test_a_variant_is_named_with_its_equals_sign_or_by_its_task(word, pairs):
    assert paired_names("task", [word], BEFORE, AFTER) == pairs


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("t@n=0", "after has no task 't@n=0'"),
        ("t@n=1", "before has no task 't@n=1'"),
        ("t@n=0=w", "after has no task 'w'"),
        ("u=v t@n=0=v", "only one pair"),
    ],
)
def test_names_that_make_no_pair(words, said):
    with pytest.raises(EvalmakeError, match=said):
        paired_names("task", words.split(), BEFORE, AFTER)


def test_damage_is_named_and_a_history_that_cannot_be_written_fails_nothing(say):
    run([0])
    run([1])
    for path in Path(".evalmake/runs/files").glob("*.parquet"):
        path.write_bytes(path.read_bytes()[:-1])
    assert "is missing or damaged" in say("diff", fails=True)
    Path("results/summary.csv").write_text("model\n")
    assert "lacks the item scores" in say("diff", "results", fails=True)
    shutil.rmtree(".evalmake/runs")
    Path(".evalmake/runs").touch()
    assert "This run is not in `evalmake history`" in run([2])[0]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("yesterday", "03-10 23:59"),
        ("last week", "03-08 23:59"),
        ("Wednesday", "03-04 23:59"),
        ("monday", "03-09 23:59"),
        ("last-month", "02-28 23:59"),
        ("2-hours-ago", "03-11 07:30"),
        ("a week ago", "03-04 09:30"),
        ("2026-01-02T08:15", "01-02 08:15"),
        ("2026-13-02", None),
    ],
)
def test_times_as_said_on_a_wednesday(text, moment):
    found = end_of(text, datetime(2026, 3, 11, 9, 30))
    assert (found and f"{found:%m-%d %H:%M}") == moment


def test_changes_of_protocol():
    identity = {"weights": "a", "engine": "vllm", "dtype": "float16"}
    scorers, hashes = [{"name": "mine.py:f"}], {"data": "1", "scorer.0": "1", "judge big": "1"}
    before = Protocol(
        *("m", "t", "generate", "chat", 5, 1, {"max_tokens": 8}, None),
        *(scorers, "1", None, ["vllm 1"], identity, hashes),
    )
    assert not list(protocol_changes(before, before))
    after = replace(
        before,
        mode="qa",
        shots=0,
        seed=0,
        decoding={"temperature": 0.7},
        engines=["vllm 2"],
        identity=identity | {"weights": "b", "dtype": "bfloat16"},
        hashes=dict.fromkeys(hashes, "2"),
    )
    assert list(protocol_changes(before, after)) == [
        *("the weights changed", "dtype: float16 -> bfloat16", 'engines: ["vllm 1"] -> ["vllm 2"]'),
        *("mode: chat -> qa", "max_tokens: 8 -> context", "temperature: 0.0 -> 0.7"),
        *("shots: 5 -> 0", "the data changed", "the code of the scorer changed"),
        "the judge big changed",
    ]


def test_a_change_far_into_a_line_is_shown():
    old, new = changed_lines("same\n" + "x" * 500 + " left", "same\n" + "x" * 500 + " right")
    assert old.endswith("x left") and new.endswith("x right") and len(new) < 40
