"""Tell whether a job's work may be only to replay stored turns, for which it needs no engine."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from evalmake.cluster.shards import ShardModel
from evalmake.engines.reuse import OtherLimits
from evalmake.stages.generate.missing import Missing
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.store.keys import packed, request_key, tokens_digest


def are_begun_conversations(
    work: Iterable[tuple[ShardModel, Missing]], store: Store, salt: str
) -> bool:
    """Return whether each request is a conversation whose first turn is stored, under any limit."""
    index_of = lru_cache(1)(lambda identity: Index(store, identity))
    for member, missing in work:
        identity = member.model.identity
        other = OtherLimits(store, member.model, salt, writes=False)
        for row, _, script in missing.requests():
            if not script:
                return False
            prompt = tokens_digest(packed(row.tokens))
            first_turn = request_key(salt, identity, prompt, row.decoding, row.seed)
            keys = np.array([first_turn, *other.other_keys(row)], KEY)
            if (index_of(identity).find(keys) < 0).all():
                return False
    return True
