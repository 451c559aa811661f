import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalmake.errors import EvalmakeError
from evalmake.stages.export import write_dataset
from evalmake.stages.render.arrangement import Arrangement
from scored_cells import scored_cell

RESPONSES = [" 4", "5", "It is 4", "4\n", "No idea", "The answer is 4. Next", "", "6"]
ROWS = [
    {
        "question": "2+2?",
        "answer": 4,
        "responses": RESPONSES,
        "finish_reason": ["length" if "Next" in text else "stop" for text in RESPONSES],
    },
    {"question": "一+一?", "answer": 2, "responses": ["3", "1"]},
]


def export(cell, form, **more):
    folder, output = cell.folder, cell.folder / "out" / f"{form}.jsonl"
    tables = folder / "samples.parquet", folder / "items.parquet"
    counts = write_dataset(*tables, cell.shots, form, output, **more)
    rows = [json.loads(line) for line in output.read_bytes().splitlines()]
    assert counts["rows"] == len(rows)
    return rows, counts


def replies(rows, key="messages"):
    return [row[key][-1]["content"] for row in rows]


def set_column(cell, name, values):
    table = pq.ParquetFile(cell.folder / "samples.parquet").read()
    column = pa.array(values, table[name].type)
    changed = table.set_column(table.column_names.index(name), name, column)
    pq.write_table(changed, cell.folder / "samples.parquet")


@pytest.fixture
def cell(tmp_path):
    return scored_cell(tmp_path, ROWS, "number", system="Add.")


def test_messages_keeps_every_sample(cell):
    rows, _ = export(cell, "messages")
    assert replies(rows) == [text.strip() for row in ROWS for text in row["responses"]]
    assert [row["sample"] for row in rows if row["truncated"]] == [5]
    assert rows[-1] == {
        "messages": [
            {"role": "system", "content": "Add."},
            {"role": "user", "content": "一+一?"},
            {"role": "assistant", "content": "1"},
        ],
        "id": "q1",
        "sample": 1,
        "score": 0,
        "truncated": False,
        "prompt_truncated": False,
    }


def test_correct_accounts_for_what_it_leaves_out(cell):
    rows, counts = export(cell, "correct")
    assert replies(rows) == ["4", "It is 4"]
    assert counts == {
        "rows": 2,
        "samples": 10,
        "items": 2,
        "items_without_rows": 1,
        "duplicate": 1,
        "truncated": 1,
        "empty": 1,
        "incorrect": 5,
    }


def test_pairs_use_each_sample_once(cell):
    rows, counts = export(cell, "pairs")
    assert (replies(rows, "chosen"), replies(rows, "rejected")) == (
        ["4", "It is 4"],
        ["5", "No idea"],
    )
    assert counts["unpaired"] == 3
    assert rows[0] == {
        "prompt": [{"role": "system", "content": "Add."}, {"role": "user", "content": "2+2?"}],
        "chosen": [{"role": "assistant", "content": "4"}],
        "rejected": [{"role": "assistant", "content": "5"}],
        "id": "q0",
        "score_chosen": 1,
        "score_rejected": 0,
    }


def test_pairs_on_a_scale_skip_the_graders_failures(tmp_path):
    (tmp_path / "scale.py").write_text("def grade(text, *_):\n    return float(text)\n")
    rows = [{"question": "?", "responses": ["0.5", "x", "0.9", "0.1", "0.7", "0.3"]}]
    cell = scored_cell(tmp_path, rows, f"{tmp_path}/scale.py:grade")
    pairs, counts = export(cell, "pairs")
    assert [(p["score_chosen"], p["score_rejected"]) for p in pairs] == [(0.9, 0.1), (0.7, 0.3)]
    assert (counts["unscored"], counts["unpaired"]) == (1, 1)
    assert export(cell, "messages")[0][1]["score"] is None


def test_answers_to_a_cut_prompt_are_left_out(cell):
    set_column(cell, "prompt_truncated", [True] * 8 + [False] * 2)
    rows, counts = export(cell, "correct")
    assert (rows, counts["prompt_truncated"]) == ([], 8)


def test_reasoning_that_the_template_opened_is_whole(tmp_path):
    rows = [{"question": "?", "responses": ["Hm.</think>4", "4"]}]
    cell = scored_cell(tmp_path, rows, "none")
    set_column(cell, "prompt", ["<|assistant|><think>\n", "<|assistant|><think></think>"])
    assert replies(export(cell, "messages")[0]) == ["<think>\nHm.</think>4", "4"]


def test_examples_are_arranged_as_the_model_saw_them(tmp_path):
    cell = scored_cell(tmp_path, ROWS, "number", fewshot=1)
    as_text, _ = export(cell, "correct")
    assert [turn["content"] for turn in as_text[0]["messages"]] == ["一+一? 2\n\n2+2?", "4"]
    as_turns, _ = export(cell, "correct", arrangement=Arrangement("chat", True, "", ""))
    assert [turn["content"] for turn in as_turns[0]["messages"]] == ["一+一?", "2", "2+2?", "4"]


@pytest.mark.parametrize(
    ("scorer", "form", "message"),
    [
        ("none", "correct", "needs a scorer"),
        ("none", "pairs", "needs a scorer"),
        ("chrf", "correct", "grades on a scale"),
        ("number", "pair", "Did you mean 'pairs'"),
    ],
)
def test_impossible_forms_leave_no_file(tmp_path, scorer, form, message):
    with pytest.raises(EvalmakeError, match=message):
        export(scored_cell(tmp_path, ROWS, scorer), form)
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("column", "value", "message"), [("id", "q0", "out of date"), ("response", None, "makes none")]
)
def test_unfit_samples_are_refused(cell, column, value, message):
    set_column(cell, column, [value] * 10)
    with pytest.raises(EvalmakeError, match=message):
        export(cell, "messages")
