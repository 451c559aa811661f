"""pfgen-bench's prompts, whose examples differ from one trial to the next."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.stages.render.settings import CellSettings
from evalmake.system.tables import Row
from evalmake.tasks.pfgen import prompts


def with_stop_strings(sampling: Sampling, mode: str, tokenizer: Any) -> Sampling:
    """The benchmark's own, unless the config gives others."""
    if sampling.stop is not None:
        return sampling
    marks = [] if tokenizer is None else [tokenizer.bos_token, tokenizer.eos_token]
    return sampling.model_copy(update={"stop": [*prompts.stop_strings(mode), *filter(None, marks)]})


def by_trial(
    items: Sequence[Row], pairs: Sequence[Sequence[str]], mode: str, n: int, settings: CellSettings
) -> Iterator[Row]:
    """Each item once for each trial, with that trial's messages, sample number and seed."""
    seed, examples = str(settings.seed or ""), settings.pfgen_examples or 0
    for item in items:
        question, prefix = json.loads(item["fields"])["question"], item["prefix"] or ""
        for sample in range(n):
            asked = prompts.messages(question, pairs, mode, sample + 1, examples, prefix, seed)
            trial = sample, prompts.trial_seed(seed, sample + 1)
            yield item | {"messages": json.dumps(asked), "prefix": None, "trial": trial}
