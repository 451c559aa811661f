import hashlib

import pytest

from evalmake.errors import EvalmakeError
from evalmake.system.user_code import load_function
from evalmake.tasks.pfgen.prompts import messages, stop_strings, trial_seed, unescaped
from pfgen_data import questions

PAIRS = [("一", "1"), ("二", "2"), ("三", "3")]


@pytest.mark.parametrize(
    ("mode", "length", "sha1"),
    [
        ("completion", 2483, "ba739919c8d4482ae7660187609a601b426da7f2"),
        ("qa", 2516, "f61f605e1141411a3869ca2171c1dae277e1874a"),
        ("chat", 2490, "a4bd9168fa79c95e2c9060224193a058f29fded6"),
    ],
)
def test_prompts_are_the_benchmarks(mode, length, sha1):
    pairs = [(row["question"], row["answer"]) for row in questions()]
    first, *rest = messages(pairs[0][0], pairs, mode, 1, 20, "", "")
    assert len(first["content"]) == length
    assert hashlib.sha1(first["content"].encode()).hexdigest() == sha1
    assert first["role"] == ("system" if mode == "chat" else "user")
    assert rest == [{"role": "user", "content": f"Q: {pairs[0][0]}"}] * (mode == "chat")


def test_seeds_and_stop_strings():
    assert [trial_seed("", trial) for trial in (1, 2, 3)] == [818176819, 2006616228, 2058809589]
    assert stop_strings("completion") == ["Q:", "\n\n"]
    assert stop_strings("qa") == stop_strings("chat") == ["Q:"]


def test_examples_vary_with_trial_and_seed_and_never_hold_the_question():
    def prompts(seed):
        return [messages("一", PAIRS, "qa", t, 2, "", seed)[0]["content"] for t in range(1, 20)]

    assert len(set(prompts(""))) == 2
    assert prompts("") != prompts("x")
    assert not any("A: 1" in prompt for prompt in prompts(""))


def test_no_examples_and_a_prefix():
    (message,) = messages("一", PAIRS, "completion", 1, 0, r"前\n", "")
    assert message["content"] == "前\n## 回答例\n\nQ: 一\nA:"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"é\t日本\n", "é\t日本\n"),
        (r"a\\n", r"a\n"),
        (r"\u3042\x41", "あA"),
        (r"\d \日", r"\d \日"),
        ("end\\", "end\\"),
    ],
)
def test_escapes(typed, meant):
    assert unescaped(typed) == meant


@pytest.mark.parametrize(
    ("mode", "examples", "prefix", "message"),
    [("qa", 3, "", "at most 2"), ("chats", 1, "", "'chat'"), ("qa", 1, r"\xZ", "broken escape")],
)
def test_mistakes(mode, examples, prefix, message):
    with pytest.raises(EvalmakeError, match=message):
        messages("一", PAIRS, mode, 1, examples, prefix, "")


def test_ids_follow_the_question_not_its_place():
    rows = questions()
    number = load_function("evalmake/tasks/pfgen_rows.py:number")
    assert [number(row)["id"] for row in rows[::-1]] == [f"Q{n:02}" for n in range(50, 0, -1)]
    assert not number({"question": "別の質問"})["id"].startswith("Q")
    assert number(rows[0] | {"id": "mine"})["id"] == "mine"
