"""Score by log-likelihood: the likeliest choice, the right choices' share, or perplexity."""

import math
import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

import pyarrow as pa

from evalmake.errors import EvalmakeError
from evalmake.scorers.metric import Metric
from evalmake.scorers.scorer import Scored, Setup
from evalmake.system.tables import Row


def _sample(responses: list[Row], extracted: str | None, right: bool, rule: str) -> Row:
    """An item is one sample, however many requests it took."""
    return responses[0] | {
        "key": None,
        "prompt_truncated": any(row["prompt_truncated"] for row in responses),
        "logprobs": [row["logprob"] for row in responses],
        "extracted": extracted,
        "score": float(right),
        "outcome": "correct" if right else "wrong",
        "rule": rule,
    }


class LikelihoodScorer:
    """With choices, the likeliest wins, and the first of a tie. Without, the target is scored."""

    def __init__(self, setup: Setup) -> None:
        self._letters = setup.options.get("letters", False)
        self.notices: list[str] = []
        self.columns = {
            "logprobs": pa.list_(pa.float64()),
            "score_norm": pa.float64(),
            "extracted_norm": pa.large_string(),
        }
        self.metrics = setup.metrics

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        return (self._score(item, responses) for item, responses in batch)

    def _score(self, item: Row, responses: list[Row]) -> Scored:
        logprobs = [row["logprob"] for row in responses]
        if not item["choices"]:
            self.metrics[1] = Metric(
                "perplexity", "exp_ratio", "nats", per="items", higher_is_better=False
            )
            right = responses[0]["greedy"]
            sample = _sample(responses, item["targets"][0] if right else None, right, "greedy")
            return Scored([sample], {"accuracy": float(right), "nats": -logprobs[0], "items": 1})
        one_length = self._letters or item["continuation"] is not None
        lengths = [1 if one_length else max(len(choice), 1) for choice in item["choices"]]
        normed = [logprob / length for logprob, length in zip(logprobs, lengths, strict=True)]
        best, best_normed = (ascii_uppercase[own.index(max(own))] for own in (logprobs, normed))
        sample = _sample(responses, best, best in item["targets"], "likeliest")
        sample["score_norm"] = float(best_normed in item["targets"])
        sample["extracted_norm"] = best_normed
        values = {"accuracy": sample["score"], "accuracy_norm": sample["score_norm"]}
        return Scored([sample], values)

    def close(self) -> None:
        """It holds nothing."""


class ProbabilityMassScorer(LikelihoodScorer):
    """Adds the right choices' share of the probability of all choices: TruthfulQA's MC2."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.columns["score_mass"] = pa.float64()

    def _score(self, item: Row, responses: list[Row]) -> Scored:
        if len(set(item["targets"])) < len(item["targets"]):
            raise EvalmakeError(
                f"item {item['id']}: its `target` names a choice twice. It must give the right "
                'choices. For a 0 or 1 for each choice, write "{{ labels | marked }}"'
            )
        scored = super()._score(item, responses)
        logprobs = scored.samples[0]["logprobs"]
        top = max(logprobs)  # Long choices are so unlikely that e to their power would be 0.
        chances = [1.0 if logprob == top else math.exp(logprob - top) for logprob in logprobs]
        right = [chances[ascii_uppercase.index(letter)] for letter in item["targets"]]
        mass = math.fsum(right) / math.fsum(chances)
        scored.samples[0]["score_mass"] = scored.values["probability_mass"] = mass
        return scored


class PerplexityScorer:
    """Words and bytes are counted in the target if there is one: the text before any clean-up."""

    def __init__(self, setup: Setup) -> None:
        self.notices: list[str] = []
        self.columns = {
            "logprobs": pa.list_(pa.float64()),
            "words": pa.int64(),
            "bytes": pa.int64(),
        }
        self.metrics = setup.metrics

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        return (self._score(item, responses) for item, responses in batch)

    def _score(self, item: Row, responses: list[Row]) -> Scored:
        text = item["targets"][0] if item["targets"] else responses[0]["prompt"]
        logprobs = [row["logprob"] for row in responses]
        # As in published WikiText figures, white space at either end counts as a word.
        sizes = {"words": len(re.split(r"\s+", text)), "bytes": len(text.encode())}
        nats = -math.fsum(logprobs)
        sample = responses[0] | sizes | {"key": None, "logprobs": logprobs, "score": -nats}
        return Scored([sample], {**sizes, "nats": nats, "bits": nats / math.log(2)})

    def close(self) -> None:
        """It holds nothing."""
