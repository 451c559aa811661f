"""An answer's text is whole, wherever its characters fall among its token ids."""

import re
from dataclasses import replace

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from driven_engine import generation
from evalmake.engines.transcript import Transcript
from evalmake.stages.score.budgets import start_of
from evalmake.store.requests import Unfinished

# Each is a prompt and its answer.
TEXTS = [
    ("問題\n漢字\n", "答えは漢字\nです😀😀😀 ok"),
    ("Q: 😀😀 A:", " привет, éééééé 𠮷\n野家"),
]


class Tokens:
    """A tokenizer's ids for one prompt and answer, and `decode` as transformers has it."""

    def __init__(self, decoder, prompt, answer):
        vocabulary = {piece: at for at, piece in enumerate(dict.fromkeys(prompt + answer))}
        self._tokenizer = Tokenizer(models.BPE(vocabulary, []))
        self._tokenizer.decoder = decoder
        self.prompt, self.answer = ([vocabulary[p] for p in own] for own in (prompt, answer))

    def decode(self, ids, skip_special_tokens=True, clean_up_tokenization_spaces=False):
        return self._tokenizer.decode(ids, skip_special_tokens)


def byte_pairs(*texts):
    """As in GPT-2 and Qwen, where one id can end a character and start the next."""
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    spelled = [to_bytes.pre_tokenize_str(text)[0][0] for text in texts]
    pairs = [[own[at : at + 2] for at in range(0, len(own), 2)] for own in spelled]
    return Tokens(decoders.ByteLevel(), *pairs)


def byte_fallback(*texts):
    """As in Llama 2, which has ids for the bytes of rare characters, and drops a first space."""
    pieces = [
        [chr(byte) if 32 <= byte < 127 else f"<0x{byte:02X}>" for byte in text.encode()]
        for text in texts
    ]
    steps = [decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    return Tokens(decoders.Sequence(steps), *pieces)


@pytest.fixture(params=[byte_pairs, byte_fallback])
def spell(request):
    return request.param


def result_of(tokens, chunks, begun=0, **settings):
    settings = {"max_tokens": len(tokens.answer), "eos_ids": (), "stop": ("never",)} | settings
    request = generation("key", tokens.prompt, **settings)
    transcript = Transcript(
        replace(request, begun=Unfinished("key", tokens.answer[:begun])), tokens
    )
    any(transcript.extend(chunk) for chunk in chunks)
    return transcript.result()


@pytest.mark.parametrize(("prompt", "answer"), TEXTS)
@pytest.mark.parametrize("stop", [(), ("never",)])
def test_ids_that_come_together_or_one_by_one_give_the_text(spell, prompt, answer, stop):
    tokens = spell(prompt, answer)
    assert result_of(tokens, [tokens.answer], stop=stop).text == answer
    assert result_of(tokens, [[token] for token in tokens.answer], stop=stop).text == answer


@pytest.mark.parametrize(("prompt", "answer"), TEXTS)
def test_an_answer_goes_on_from_the_middle_of_a_character(spell, prompt, answer):
    tokens = spell(prompt, answer)
    for at in range(len(tokens.answer)):
        assert result_of(tokens, [tokens.answer[at:]], begun=at).text == answer


@pytest.mark.parametrize(("prompt", "answer"), TEXTS)
def test_min_tokens_may_end_in_the_middle_of_a_character(spell, prompt, answer):
    tokens = spell(prompt, answer)
    for least in range(len(tokens.answer)):
        settings = {"min_tokens": least, "stop": ("\n", " ")}
        together = result_of(tokens, [tokens.answer], **settings)
        one_by_one = result_of(tokens, [[token] for token in tokens.answer], **settings)
        assert (together.text, together.stop) == (one_by_one.text, one_by_one.stop)
        assert answer.startswith(together.text)


def test_a_limit_in_the_middle_of_a_character_breaks_only_that_one():
    tokens = byte_fallback("Q:", "答え\n漢")
    cut = result_of(tokens, [tokens.answer[:-2]], max_tokens=len(tokens.answer) - 2)
    assert (cut.text, cut.finish_reason) == ("答え\n\ufffd", "length")


def test_a_lower_budget_is_scored_on_the_text_that_such_a_limit_gives(spell):
    answer = "答えは漢字です: \N{FULLWIDTH DIGIT FIVE}2😀 ok"
    tokens = spell("Q:", answer)
    for budget in range(1, len(tokens.answer)):
        ids = tokens.answer[:budget]
        limited = result_of(tokens, [ids], max_tokens=budget).text
        assert start_of(answer, ids, tokens.decode) == re.sub("\ufffd+", "\ufffd", limited)


def test_a_stop_string_is_found_in_a_last_id_that_starts_a_character():
    tokens = byte_pairs("Q:", "12\n漢")
    found = result_of(tokens, [tokens.answer[:2]], max_tokens=2, stop=("\n",))
    assert (found.text, found.finish_reason) == ("12", "stop")


def test_a_model_that_writes_only_broken_characters_has_them_all_and_still_stops():
    tokens = byte_pairs("Q:", "\ufffd" * 200 + "\n\nmore")
    found = result_of(tokens, [[token] for token in tokens.answer], stop=("\n\n",))
    assert (found.text, found.stop) == ("\ufffd" * 200, "\n\n")
