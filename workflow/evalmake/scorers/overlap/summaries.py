"""ROUGE (Lin, 2004) as MLPerf Inference computes it: the mean of each sample's stemmed F1."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from statistics import fmean

import pyarrow as pa
from nltk.stem.porter import PorterStemmer
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenize import tokenize

from evalmake.errors import some
from evalmake.scorers.free_text import graded, references
from evalmake.scorers.overlap.declaration import ROUGE_KINDS
from evalmake.scorers.scorer import Scored, Setup
from evalmake.scorers.sentences import sentence_lines
from evalmake.system.tables import Row

_WORD = re.compile(r"[^\W\d_]+")
_FOREIGN_SHARE = 0.1  # of a text's words; English with a few foreign names stays below it


class SummaryScorer:
    """Of several references, each metric takes the best. A sample's `score` is its ROUGE-L."""

    def __init__(self, setup: Setup) -> None:
        self._rouge = RougeScorer(ROUGE_KINDS, tokenizer=_Tokenizer())
        self._unreadable: list[str] = []
        self.columns: dict[str, pa.DataType] = dict.fromkeys(ROUGE_KINDS, pa.float64())
        self.columns["gen_len"] = pa.int32()
        self.metrics = setup.metrics

    @property
    def notices(self) -> list[str]:
        if not self._unreadable:
            return []
        return [
            "ROUGE reads only a-z and 0-9: accents split words, and other scripts score 0. That "
            f"affects the references or responses of {len(self._unreadable):,} of the items "
            f"({some(self._unreadable, 3)}). `scorer: chrf` reads any script"
        ]

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        for item, responses in batch:
            targets = [sentence_lines(text) for text in references(item)]
            samples = [self._sample(row, targets) for row in responses]
            if any(map(_foreign, [*targets, *(row["answer"] or "" for row in responses)])):
                self._unreadable.append(item["id"])
            values = {name: fmean(sample[name] for sample in samples) for name in self.columns}
            yield Scored(samples, values)

    def close(self) -> None:
        """It holds nothing."""

    def _sample(self, response: Row, targets: list[str]) -> Row:
        summary = sentence_lines(response["answer"] or "")
        found = self._rouge.score_multi(targets, summary)
        values = {name: float(found[name].fmeasure) for name in ROUGE_KINDS} | {
            "gen_len": len(summary)
        }
        return graded(response, summary, values["rougeL"], "rougeL") | values


class _Tokenizer:
    """The library's own, but remembering stems, which otherwise take much of the time."""

    def __init__(self) -> None:
        self.stem = lru_cache(maxsize=2**17)(PorterStemmer().stem)

    def tokenize(self, text: str) -> list[str]:
        return list(tokenize(text, stemmer=self))


def _foreign(text: str) -> bool:
    words = [] if text.isascii() else _WORD.findall(text)
    return sum(not word.isascii() for word in words) > _FOREIGN_SHARE * len(words)
