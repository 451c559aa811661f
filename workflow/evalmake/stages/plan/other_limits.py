"""Fill in a cell's missing requests from what is stored under another `max_tokens`, or in part."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evalmake.engines.reuse import OtherLimits
from evalmake.engines.stored import StoredResults
from evalmake.models.resolved import ResolvedModel
from evalmake.stages.plan import history
from evalmake.stages.steps import Names
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index, Keys
from evalmake.store.parts import Parts
from evalmake.store.request_table import RequestRows, read_keys
from evalmake.store.requests import Generation, Request, parse_decoding
from evalmake.system.tables import batched, read_columns

_AT_ONCE = 128  # requests, each of which may have a long answer in a file of its own


@dataclass(frozen=True, slots=True)
class Asked:
    """One cell's table of requests, and the model and salt that it was made for."""

    names: Names
    table: Path
    model: ResolvedModel
    salt: str
    converses: bool = False


@dataclass(slots=True)
class Salvage:
    """What need not be generated of a cell's missing requests, by row."""

    whole: list[int] = field(default_factory=list)
    begun: dict[int, int] = field(default_factory=dict)  # how many tokens there are so far
    passed_over: dict[str, int] = field(default_factory=dict)  # stored answers of no use, by why


def salvage(asked: Asked, rows: NDArray[np.intp], store: Store, writes: bool) -> Salvage:
    """Find the answers and beginnings that these rows can have. With `writes`, store them."""
    found, other = Salvage(), OtherLimits(store, asked.model, asked.salt, writes)
    with closing(StoredResults(store, asked.model, asked.names[0])) as stored:
        for batch in batched(_with_other_limits(asked, rows, other), _AT_ONCE):
            reused = other.find([request for _, request in batch])
            if writes:
                stored.adopt(reused.values())
            for row, answer in ((row, reused[r.key].answer) for row, r in batch if r.key in reused):
                if isinstance(answer, Generation):
                    found.whole.append(row)
                else:
                    found.begun[row] = len(answer.tokens)
    found.begun |= _saved_lengths(asked, np.setdiff1d(rows, found.whole), store)
    found.passed_over = dict(other.passed_over)
    return found


def keys_under_other_limits(asked: Asked, store: Store, rows: NDArray[np.intp]) -> Keys:
    """Return the keys from whose answers those of these rows could be made."""
    other = OtherLimits(store, asked.model, asked.salt, writes=False)
    requests = (request for _, request in _with_other_limits(asked, rows, other))
    return np.array([key for request in requests for key in other.other_keys(request)], KEY)


def _with_other_limits(
    asked: Asked, rows: NDArray[np.intp], other: OtherLimits
) -> Iterator[tuple[int, Request]]:
    """Note the rows' limits. Yield their requests, unless no other limit has ever been used."""
    table = read_columns(asked.table, ["decoding", "length", "max_tokens"]).take(rows)
    decodings = table["decoding"].combine_chunks().dictionary_encode()
    numbers, lengths = decodings.indices.to_numpy(), table["length"].to_numpy()
    max_tokens = table["max_tokens"].to_numpy()
    kinds = 2 * numbers + (lengths + max_tokens == asked.model.context)
    last_limit, has_others = history.last_limit(*asked.names), False
    generating = np.flatnonzero(max_tokens)
    for example in generating[np.unique(kinds[generating], return_index=True)[1]]:
        decoding = parse_decoding(decodings.dictionary[numbers[example]].as_py())
        other.remember(decoding, int(lengths[example]))
        if last_limit:
            other.limits.add(decoding, last_limit)
        has_others |= len(other.limits.of(decoding)) > 1
    if has_others:
        requests = RequestRows(asked.table)
        yield from ((row, requests.request(row, None)) for row in rows[generating].tolist())


def _saved_lengths(asked: Asked, rows: NDArray[np.intp], store: Store) -> dict[int, int]:
    """Return how many tokens are saved of each row that has parts."""
    identity, lengths = asked.model.identity, {}
    if not store.parts().segments(identity):
        return {}
    keys, parts = read_keys(asked.table), Parts(store, identity)
    begun = rows[Index(store.parts(), identity).find(keys[rows]) >= 0]
    for batch in batched(begun.tolist(), _AT_ONCE):
        by_key = {keys[row].decode(): row for row in batch}
        for key, saved in parts.find(list(by_key)).items():
            lengths[by_key[key]] = len(saved.answer.tokens)
    return lengths
