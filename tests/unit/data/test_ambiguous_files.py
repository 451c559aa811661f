"""A file that could be taken for something else is read rightly, or refused with the setting."""

import json
from pathlib import Path

import pytest

from evalmake.data.files import read_rows
from evalmake.errors import EvalmakeError

pytestmark = pytest.mark.usefixtures("here")
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
ROWS = [{"q": "a", "n": 1}, {"q": "b", "n": 2}]


def rows(name, text, **settings):
    Path(name).write_text(text)
    return [row.fields for row in read_rows(Path(name), **settings)]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.csv", ["command", "ls|wc", "ps|head"]),
        ("a.csv", ["shell command", "ls|wc", "ps|head", "cat a.txt|sort -u"]),
        ("a.csv", ["shell command", "", "ls|wc", "ps|head"]),
        ("a.csv", ["command", "pwd", "ls|wc", "ps|head"]),
        ("a.csv", ["command", "cd;ls", "pwd", "date", "a;b;c"]),
        ("a.tsv", ["shell command", "ls|wc", "ps|head"]),
        ("a.txt", ["a pattern", "cat|dog", "yes|no"]),
    ],
)
def test_the_cells_of_a_single_column_are_not_split(name, lines):
    assert rows(name, "\n".join(lines)) == [{lines[0]: cell} for cell in lines[1:] if cell]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.csv", ["shell command", "cd;ls", "pwd;date"]),
        ("a.csv", ["command", "pwd", "cd;ls", "pwd;date"]),
        ("a.csv", ["a pair", "hot\tcold", "up\tdown"]),
        ("a.tsv", ["a place", "Paris,France", "Rome,Italy"]),
    ],
)
def test_a_title_that_may_be_the_only_header_is_refused_until_it_is_settled(name, lines):
    with pytest.raises(EvalmakeError, match=r"line 1.*title.*`header_line: 1`"):
        rows(name, "\n".join(lines))
    assert rows(name, "\n".join(lines), header_line=1) == [{lines[0]: cell} for cell in lines[1:]]


def test_rows_above_a_stray_comma_are_not_dropped_as_titles():
    with pytest.raises(EvalmakeError, match="header_line"):
        rows("a.csv", "place\nOslo\nBern\nParis,France\nRome,Italy\n")


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", ["My sums\n", "My sums\n\n", "My sums,\n", "Sums\nMay 2024\n"])
def test_a_title_over_a_table_needs_no_setting(title, delimiter):
    text = f"{title}question,answer\nOne and one?,2\nTwo and one?,3\n".replace(",", delimiter)
    assert [row["answer"] for row in rows("a.csv", text)] == ["2", "3"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "row",
    [
        {"messages": CHAT},
        {"id": "a", "messages": CHAT, "answer": "Hello"},
        {"messages": CHAT, "tools": [{"type": "function"}]},
        {"chosen": CHAT, "rejected": CHAT},
        {"conversations": [{"from": "human", "value": "Hi"}]},
    ],
)
def test_a_lone_conversation_is_one_row(row, indent):
    assert rows("a.json", json.dumps(row, indent=indent)) == [row]


@pytest.mark.parametrize(
    "row",
    [
        {"question": "Which?", "choices": [{"text": "a"}, {"text": "b"}]},
        {"frage": "Welche?", "optionen": [{"text": "a"}, {"text": "b"}]},
        {"question": "Which?", "examples": ROWS},
        {"request": {"text": "Which?"}, "expected": {"letter": "A"}},
        {"input": {"text": "Which?"}, "output": {"text": "A"}},
    ],
)
def test_an_object_that_may_be_one_row_is_refused_until_it_is_settled(row):
    with pytest.raises(EvalmakeError, match="`format: jsonl`"):
        rows("a.json", json.dumps(row))
    assert rows("a.json", json.dumps(row, indent=2), format="jsonl") == [row]


@pytest.mark.parametrize(
    "wrapper",
    [{"sums": ROWS}, {"name": "Sums", "version": 2, "sums": ROWS}, {"canary": "x", "data": ROWS}],
)
def test_wrapped_rows_need_no_setting(wrapper):
    assert rows("a.json", json.dumps(wrapper)) == ROWS


def test_messages_are_rows_if_the_config_says_so():
    assert rows("a.json", json.dumps({"messages": CHAT}), field="messages") == CHAT
