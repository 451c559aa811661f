"""The benchmark's items and requests. Its examples differ from one trial to the next."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.config.tasks import ItemSettings
from evalmake.data.files import read_rows
from evalmake.system.tables import Row
from evalmake.tasks.items import ItemSummary
from evalmake.tasks.pfgen.prompts import messages, stop_strings, trial_seed
from evalmake.tasks.requests import Requests
from evalmake.tasks.templated import items as templated


def prepare(task: ItemSettings, files: Mapping[str, Path], *others: Any) -> ItemSummary:
    """Write the items as usual. Every row is also a worked example, whatever the `limit`."""
    summary = templated.prepare(task, files, *others)
    rows = read_rows(files["data"])
    return replace(summary, shots=[(row.fields["question"], row.fields["answer"]) for row in rows])


class Trials(Requests):
    def sampling(self, sampling: Sampling, tokenizer: Any) -> Sampling:
        """Add the benchmark's stop strings, unless the config gives others."""
        if sampling.stop is not None:
            return sampling
        marks = [] if tokenizer is None else [tokenizer.bos_token, tokenizer.eos_token]
        stop = [*stop_strings(self.mode), *filter(None, marks)]
        return sampling.model_copy(update={"stop": stop})

    def prompts(self, items: Sequence[Row], n: int) -> Iterator[Row]:
        """Yield each item once for each trial, with that trial's messages and seed."""
        seed, shots = str(self.seed or ""), self.shots
        for item in items:
            question, prefix = json.loads(item["fields"])["question"], item["prefix"] or ""
            for sample in range(n):
                asked = messages(
                    question, shots, self.mode, sample + 1, self.examples, prefix, seed
                )
                trial = sample, trial_seed(seed, sample + 1)
                yield item | {"messages": json.dumps(asked), "prefix": None, "trial": trial}
