"""Remember how far an engine had to hold back, so that the next run does not run out again."""

import json
from contextlib import suppress
from dataclasses import asdict

from evalmake.cluster.shards import Shard
from evalmake.engines.interface import Savings
from evalmake.system.atomic import write_json
from evalmake.system.devices import gpu_memory
from evalmake.system.digests import digest
from evalmake.system.layout import SAVINGS

_SIMILAR_BYTES = 4 << 30


class SavedSavings:
    """The savings that worked for these models, with such requests and this much free memory.

    So a GPU that was crowded once does not slow the runs that have it to themselves.
    """

    def __init__(self, shard: Shard) -> None:
        free = [each.free // _SIMILAR_BYTES for each in gpu_memory(shard.gpus)]
        work = shard.longest.bit_length(), shard.scores_spans, shard.top_logprobs
        self._file = SAVINGS / f"{digest(shard.group, work, free)}.json"

    def read(self) -> Savings:
        with suppress(OSError, ValueError, TypeError):
            return Savings(**json.loads(self._file.read_bytes()))
        return Savings()

    def write(self, savings: Savings) -> None:
        write_json(self._file, asdict(savings))
