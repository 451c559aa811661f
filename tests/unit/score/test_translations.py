import random
from importlib.util import find_spec

import pytest
from sacrebleu.metrics import BLEU, CHRF

from evalmake.errors import EvalmakeError
from scored_cells import scored_cell

WORDS = ["The", "the", "cat", "sat,", "on", "a", "mat.", "über", "3.5", "(猫)", "it's"]


def cell_of(folder, references, responses, name, options=None):
    pairs = zip(references, responses, strict=True)
    rows = [{"question": "?", "answer": answer, "responses": own} for answer, own in pairs]
    return scored_cell(folder, rows, name, options)


@pytest.mark.parametrize(("items", "longest"), [(30, 20), (2, 6), (3, 3), (1, 1)])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bleu", {}),
        ("bleu", {"tokenize": "char", "lowercase": True}),
        ("bleu", {"tokenize": "zh"}),
        ("chrf", {}),
        ("chrf", {"word_order": 2}),
    ],
)
def test_equal_to_sacrebleu(tmp_path, name, options, items, longest):
    draw = random.Random(items)

    def text(shortest):
        return " ".join(draw.choices(WORDS, k=draw.randint(shortest, longest)))

    references = [[text(1) for _ in range(1 + n % 2)] for n in range(items)]
    responses = [text(0) for _ in references]
    cell = cell_of(tmp_path, references, [[response] for response in responses], name, options)
    peer = {"bleu": BLEU, "chrf": CHRF}[name](**options)
    streams = [[own[n] if n < len(own) else None for own in references] for n in (0, 1)]
    assert cell.value(name) == pytest.approx(peer.corpus_score(responses, streams).score, abs=1e-9)
    assert cell.receipt.notices[0].endswith(f" {peer.get_signature()}")


@pytest.mark.parametrize("name", ["bleu", "chrf"])
def test_items_weigh_the_same_whatever_their_samples(tmp_path, name):
    references = ["the cat sat on the mat", "good day"]
    once = cell_of(tmp_path, references, [["the cat sat on a mat"], ["good day"]], name).value(name)
    cell = cell_of(tmp_path, references, [["the cat sat on a mat"], ["good day"] * 5], name)
    assert 0 < cell.value(name) == once < 100
    assert cell.samples[-1]["score"] == pytest.approx(100)


@pytest.mark.parametrize("name", ["bleu", "chrf"])
def test_no_answers_score_zero(tmp_path, name):
    cell = cell_of(tmp_path, ["a b c d"], [["", "<think>a b c d"]], name)
    assert (cell.value(name), cell.receipt.counts["unparsed"]) == (0, 2)


@pytest.mark.parametrize(
    ("reference", "name", "options", "warned"),
    [
        ("日本の首都は東京です。", "bleu", {}, True),
        ("日本の首都は東京です。", "bleu", {"tokenize": "char"}, False),
        ("日本の首都は東京です。", "chrf", {}, False),
        ("The capital of Japan is Tokyo (東京).", "bleu", {}, False),
    ],
)
def test_notice_for_scripts_without_spaces(tmp_path, reference, name, options, warned):
    cell = cell_of(tmp_path, [reference], [[reference]], name, options)
    assert ("cannot find the words" in cell.notices) == warned


@pytest.mark.parametrize(
    ("tokenizer", "message"),
    [("flores200", "downloads a model"), ("13b", "Did you mean '13a'"), ("ja-mecab", r"\[ja\]")],
)
def test_unusable_tokenizers(tmp_path, tokenizer, message):
    if tokenizer == "ja-mecab" and find_spec("MeCab"):
        pytest.skip("MeCab is installed")
    with pytest.raises(EvalmakeError, match=message):
        cell_of(tmp_path, ["a"], [["a"]], "bleu", {"tokenize": tokenizer})
