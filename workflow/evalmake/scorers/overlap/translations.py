"""BLEU and chrF over a whole corpus, from sacrebleu's statistics of each segment."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import pyarrow as pa
from sacrebleu.metrics import BLEU, CHRF

from evalmake.errors import EvalmakeError, suggest
from evalmake.scorers.free_text import graded, references
from evalmake.scorers.scorer import Scored, Setup
from evalmake.system.tables import Row

_SPLIT_AT_SPACES = ("13a", "intl", "none")
_EXTRAS = {"ja-mecab": "ja", "ko-mecab": "ko"}
_OFFLINE = (*_SPLIT_AT_SPACES, "char", "zh", *_EXTRAS)
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not separate their words or particles.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
)
_UNSPACED_SHARE = 0.1  # of the references' characters


class TranslationScorer:
    """An item's statistics are the mean over its samples, so that every item weighs the same.

    A sample's `score` is sacrebleu's sentence score. The statistics come from the two underscored
    methods that sacrebleu's own bootstrap uses, since chrF's are not public.
    """

    def __init__(self, setup: Setup) -> None:
        name, options = setup.name, setup.options
        self._name = name
        self._tokenizer = options.get("tokenize", "13a") if name == "bleu" else None
        self._metric = _bleu(options) if name == "bleu" else CHRF(**options)
        self._reference_counts: set[int] = set()
        self._characters = self._unspaced = 0
        self.columns: dict[str, pa.DataType] = {}
        self.metrics = setup.metrics

    @property
    def notices(self) -> list[str]:
        if not self._reference_counts:
            return []
        signature, (count, *others) = self._metric.get_signature(), self._reference_counts
        signature.update("nrefs", "var" if others else count)
        if self._name == "bleu":
            signature.update("eff", "no")  # only the scores of single samples use it
        notices = [f"{self._name} compares only with scores of sacrebleu's signature {signature}"]
        unspaced = self._unspaced > _UNSPACED_SHARE * self._characters
        if unspaced and self._tokenizer in _SPLIT_AT_SPACES:
            notices.append(
                f"BLEU's tokenizer {self._tokenizer} cannot find the words of the references' "
                "script (Chinese, Japanese, Korean, Thai or the like), so the score says little. "
                "Set `tokenize` to zh, ja-mecab, ko-mecab or char, or use `scorer: chrf`"
            )
        return notices

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        for item, responses in batch:
            targets = references(item)
            self._reference_counts.add(len(targets))
            self._characters += len(targets[0])
            self._unspaced += len(_UNSPACED.findall(targets[0]))
            answers = [(row["answer"] or "").strip() for row in responses]
            streams = [[target] * len(answers) for target in targets]
            counts = self._metric._extract_corpus_statistics(answers, streams)
            samples = [
                graded(row, answer, self._metric._compute_score_from_stats(own).score, self._name)
                for row, answer, own in zip(responses, answers, counts, strict=True)
            ]
            columns = enumerate(zip(*counts, strict=True))
            yield Scored(samples, {f"{self._name}.{n}": fmean(column) for n, column in columns})

    def close(self) -> None:
        """It holds nothing."""


def _bleu(options: dict[str, Any]) -> BLEU:
    tokenizer = options.get("tokenize", "13a")
    if tokenizer not in _OFFLINE:
        known = tokenizer in BLEU.TOKENIZERS
        fault = "downloads a model, and scoring must work offline" if known else "does not exist"
        raise EvalmakeError(
            f"bleu's tokenizer '{tokenizer}' {fault}. {suggest(tokenizer, _OFFLINE)}"
        )
    try:
        return BLEU(**options, effective_order=True, force=True)
    except RuntimeError:
        raise EvalmakeError(
            f"bleu's tokenizer '{tokenizer}' needs MeCab. Run `pip install "
            f"'sacrebleu[{_EXTRAS[tokenizer]}]'`, or set `tokenize: char`"
        ) from None
