"""What the scorers of summaries and translations declare."""

from dataclasses import replace

from evalmake.scorers.metric import Metric, rates
from evalmake.scorers.registry import COUNT, FLAG, STRING, ScorerInfo

ROUGE_KINDS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
ROUGE = ScorerInfo(
    make="evalmake.scorers.overlap.summaries:SummaryScorer",
    metrics=(*rates(*ROUGE_KINDS), Metric("gen_len", "mean", "gen_len", higher_is_better=None)),
    libraries=("rouge-score", "nltk"),
)
BLEU = ScorerInfo(
    make="evalmake.scorers.overlap.translations:TranslationScorer",
    metrics=(Metric("bleu", "corpus", "bleu", formula="bleu"),),
    libraries=("sacrebleu",),
    options={"tokenize": STRING, "lowercase": FLAG},
)
CHRF = replace(
    BLEU,
    metrics=(Metric("chrf", "corpus", "chrf", formula="chrf"),),
    options={"word_order": replace(COUNT, least=0)},
)
