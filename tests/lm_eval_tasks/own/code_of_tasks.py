"""What a user's lm-eval tasks bring along."""

from lm_eval.api.instance import Instance
from lm_eval.api.metrics import mean, weighted_perplexity
from lm_eval.api.task import ConfigurableTask


def with_parity(dataset):
    return dataset.map(lambda row: {"odd": int(row["id"][1:]) % 3 % 2})


def first_five(dataset):
    return dataset.select(range(5))


def length(references, predictions):
    return len(predictions[0])


def longest(values):
    return max(values)


class Mixed(ConfigurableTask):
    def __init__(self, config=None):
        settings = {"task": "mixed", "dataset_path": "lab/sums", "test_split": "test"}
        super().__init__(config=settings | {"doc_to_text": "question", "doc_to_target": "id"})

    def construct_requests(self, doc, ctx, chat_template, apply_chat_template, **others):
        asked = [
            ("generate_until", (ctx, {"until": ["?"], "max_gen_toks": 6})),
            ("loglikelihood", (ctx, " no")),
        ]
        return [Instance(kind, doc, args, at, **others) for at, (kind, args) in enumerate(asked)]

    def process_results(self, doc, results):
        text, (logprob, _) = results
        some = {"of_some": len(text) % 2} if doc["answer"] % 3 else {}
        return {"length": len(text), "no_perplexity": (logprob, 2)} | some

    def aggregation(self):
        return {"length": mean, "no_perplexity": weighted_perplexity, "of_some": mean}

    def higher_is_better(self):
        return {"length": True, "no_perplexity": False, "of_some": True}
