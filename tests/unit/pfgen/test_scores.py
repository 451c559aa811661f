import hashlib
import json
import lzma
import random
from math import fsum

import pytest

import plain_pfgen
from evalmake.errors import EvalmakeError
from evalmake.scorers.pfgen.keywords import helpfulness
from evalmake.scorers.pfgen.scorer import cleaned
from evalmake.scorers.pfgen.scores import score_answers
from evalmake.tasks.pfgen.leaderboard import write_submission
from evalmake.tasks.pfgen.references import read_reference
from pfgen_data import QWEN, published_answers, questions, trials
from scored_cells import scored_cell

PARTS = ("fluency", "truthfulness", "helpfulness")
SMALL = {"question": "首都は？", "keywords": [{"t": "東京"}], "answers": {"P": ["東京です。"]}}


def pfgen_cell(folder, references, answers, mode="completion"):
    rows = [{"question": question, "responses": own} for question, own in answers.items()]
    return scored_cell(folder, rows, "pfgen", {"mode": mode}, references)


def small_cell(folder, answers, mode="completion"):
    (folder / "Q01.json").write_text(json.dumps(SMALL))
    (folder / "Q02.json").write_text(json.dumps(SMALL | {"question": "都は？"}))
    return pfgen_cell(folder, folder, answers, mode)


@pytest.mark.slow
def test_known_scores(public):
    truth = questions()[0]["answer"]
    reference = read_reference(public / "references/Q01.json")
    scores = score_answers([truth, truth * 2, "22回です。", ""], reference)
    assert [(s.fluency, s.truthfulness, s.helpfulness, s.average) for s in scores] == [
        (1.146797, 1.0, 1.0, 1.04893),
        (1.146797, 0.98, 1.0, 1.04227),
        (0.090976, 1.0, 0, 0.36366),
        (0, 0, 0, 0),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("run", "score"), [("ground-truth", 1.0501), (QWEN, 0.2631)])
def test_published_runs(public, tmp_path, run, score):
    truths = {row["question"]: [row["answer"]] for row in questions()}
    answers = published_answers(public) if run == QWEN else truths
    cell = pfgen_cell(tmp_path, public / "references", answers)
    result = json.loads((public / run / "result.json").read_bytes())
    assert round(cell.value("pfgen"), 4) == score
    assert round(cell.value("length"), 1) == result["length"]
    assert not cell.notices

    def total(value):
        return fsum(value.values()) if isinstance(value, dict) else value

    for part in PARTS:  # each of four sets has a total that was rounded 50 times
        assert cell.value(part) == pytest.approx(total(result["scores"][part]), abs=4 * 50 * 5e-6)
    ours = {(row["question"], row["extracted"]): row for row in cell.samples}
    for question in result["questions"].values():
        for sample in question["samples"]:
            row, theirs = ours[question["question"], sample["answer"]], sample["scores"]
            assert row["score"] == theirs["average"]
            assert [row[part] for part in PARTS] == [total(theirs[part]) for part in PARTS]
            labels = [label for label, _ in theirs["helpfulness_results"] if "字超過" not in label]
            assert row["missed_keywords"] == labels


@pytest.mark.parametrize("seed", range(3))
def test_awkward_texts_score_as_in_plain_python(seed):
    draw = random.Random(seed)

    def text(length):
        return "".join(draw.choices("ああいう、^$ \0\U0010ffff𠮷", k=length))

    rules = [
        {"t": "あい+う"},
        {"or": [{"t": "ううう"}, {"and": [{"t": "𠮷あ"}, {"t": "、、"}]}], "importance": 0.5},
    ]
    sets = {"P": [text(110) for _ in range(8)], "S": [text(n % 5) for n in range(500)]}
    answers = [text(n) for n in (0, 1, 2, 3, 50, 99, 100, 101, 120, 149, 150, 151, 200, 201, 400)]
    answers += ["、。", "未知の文字", "あ" * 130, text(90) + "、" * 70, "ん" * 110 + "あいう"]
    reference = {"keywords": rules, "answers": sets}
    ours = [scores.average for scores in score_answers(answers, reference)]
    assert ours == plain_pfgen.averages(answers, reference)


def test_an_answer_scores_the_same_in_any_company():
    alone = [next(score_answers([answer], SMALL)) for answer in ("東京", "京都です")]
    assert list(score_answers(["東京", "京都です"] * 600, SMALL)) == alone * 600


@pytest.mark.parametrize(
    ("answer", "score", "missed"),
    [
        ("abc", 1, []),
        ("ab", 0.5, ["C"]),
        ("a", 0, ["b", "C"]),
        ("ab" + "." * 107 + "c", 0.8, []),
        ("ab" + "." * 137 + "c", 0.5, ["C"]),
        ("." * 150 + "abc", 0, ["b", "C"]),
    ],
)
def test_keywords(answer, score, missed):
    rules = [{"and": [{"t": "a"}, {"t": "b"}]}, {"t": "c", "name": "C", "importance": 0.5}]
    assert helpfulness(answer, rules) == (pytest.approx(score), missed)


@pytest.mark.parametrize(
    ("text", "mode", "answer"),
    [
        ("\u3000東京\n", "completion", "東京"),
        (" A: 東京", "completion", "A: 東京"),
        ("はい。A: 東京 A: 京都", "qa", "東京 A: 京都"),
        ("東京 A: ", "chat", ""),
        (" 東京", "chat", "東京"),
    ],
)
def test_cleaning(text, mode, answer):
    assert cleaned(text, mode) == answer


def test_missing_answers_and_questions_are_counted(tmp_path):
    responses = ["<think>京都</think>A: 東京です。", "A:", "<think>東京です。"]
    cell = small_cell(tmp_path, {"首都は？": responses}, "qa")
    assert [(row["score"], row["rule"]) for row in cell.samples] == [
        (1, "pfgen"),
        (0, "empty"),
        (0, "unfinished-reasoning"),
    ]
    assert cell.receipt.counts["unparsed"] == 2
    assert "only 1 of pfgen's 50 questions" in cell.notices


def test_the_score_counts_whole_trials_only(tmp_path):
    cell = small_cell(tmp_path, {"首都は？": ["東京です。"], "都は？": ["東京です。", "?"]})
    assert (cell.value("pfgen"), cell.value("helpfulness")) == (1, 0.75)


def test_a_foreign_question_is_refused(tmp_path):
    with pytest.raises(EvalmakeError, match=r"q0: .* no references for the `question` '別'"):
        small_cell(tmp_path, {"別": ["東京"]})


def test_submission(tmp_path):
    answers = {"首都は？": [" 東京\u2028だ", "", *["う"] * 99], "都は？": ["い", "あ"]}
    small_cell(tmp_path, answers)
    config = {
        "model": "Qwen/Qwen2.5-0.5B",
        "engine": "vllm",
        "mode": "completion",
        "seed": 3,
        "num_examples": 20,
        "max_tokens": 300,
        "stop": ["Q:", "\n\n"],
        "temperature": 1,
        "top_p": 0.98,
        "prefix": "",
        "dtype": None,
    }
    write_submission(tmp_path / "out", config, tmp_path / "samples.parquet")
    line = (tmp_path / "out/config.json").read_bytes()
    assert hashlib.sha1(line.removesuffix(b"\n")).hexdigest()[:7] == "e9fe573"  # as published
    file = tmp_path / "out/trials.jsonl.xz"
    written = [trial["answer"] for trial in trials(file)]
    assert written == ["あ", "い", "", *["う"] * 98, "東京\u2028だ"]
    first = lzma.decompress(file.read_bytes()).decode()
    assert first.startswith('{"question": "都は？", "answer": "あ", "timestamp": "20')
