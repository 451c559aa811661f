"""One model's results in the store, as the runner reads and writes them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalmake.engines.reuse import OtherLimits, Reused, why_not_continue
from evalmake.models.resolved import ResolvedModel
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.store.parts import Parts, Saved, delete_spent_files, forget_parts
from evalmake.store.requests import Generation, Request, Result, Unfinished, result_of
from evalmake.store.retractions import holders, retract
from evalmake.store.writer import SegmentWriter


class StoredResults:
    """Finds and adds one model's results. It opens the store only when first used.

    `name` labels the model in `evalmake cache`, and `tags` join each record's `made_by`. With
    `replace`, earlier records are not found, and those that get a successor are marked invalid.
    With `other_limits`, `reuse` draws on answers that are stored under another `max_tokens`.
    With `notes_makers`, `makers` has what made each result that has been found or added.
    """

    def __init__(
        self,
        store: Store,
        model: ResolvedModel,
        name: str,
        tags: Mapping[str, str] | None = None,
        replace: bool = False,
        other_limits: OtherLimits | None = None,
        notes_makers: bool = False,
    ) -> None:
        self._store, self._model, self._identity = store, model, model.identity
        self._replace, self._other_limits = replace, other_limits
        self._about, self._tags = {"name": name, **model.parts}, dict(tags or {})
        self._index: Index | None = None
        self._writer: SegmentWriter | None = None
        self._unindexed: set[bytes] = set()  # added since the index was read
        self._added: set[bytes] = set()  # kept only by a store that replaces
        self._notes_makers = notes_makers
        self.makers: dict[str, dict[str, Any]] = {}
        self._parts = Parts(store, self._identity)
        self._saved: dict[str, Saved | None] = {}  # each request in flight that can be continued
        self._other_keys: dict[bytes, list[str]] = {}  # of requests that are being replaced

    def find(self, keys: Sequence[str]) -> dict[str, Result]:
        """Return the results that are stored under any of the keys."""
        wanted = [key.encode() for key in keys]
        if self._index is None or not self._unindexed.isdisjoint(wanted):
            self._retract_replaced()
            self._index = Index(self._store, self._identity)
            self._unindexed.clear()
        if self._replace:
            wanted = [key for key in wanted if key in self._added]
        positions = self._index.find(np.array(wanted, KEY))
        found = {}
        for record in self._index.records(positions[positions >= 0]):
            self._note_maker(record["key"], record["made_by"])
            found[record["key"]] = result_of(record)
        return found

    def reuse(self, requests: Sequence[Request]) -> dict[str, Result]:
        """Store what other limits give for these missing requests. Return the whole answers."""
        if not (other := self._other_limits):
            return {}
        for request in requests:
            other.remember(request.decoding, len(request.tokens))
            if self._replace:
                self._other_keys[request.key.encode()] = other.other_keys(request)
        found = {} if self._replace else other.find(requests)
        self.adopt(found.values())
        return {key: r.answer for key, r in found.items() if isinstance(r.answer, Generation)}

    def adopt(self, found: Iterable[Reused]) -> None:
        """Store answers, and beginnings of answers, that were made from others."""
        begun: dict[str, tuple[Unfinished, dict[str, Any]]] = {}
        for each in found:
            if isinstance(each.answer, Generation):
                self.add(each.answer, each.made_by)
            else:
                begun[each.answer.key] = each.answer, each.made_by
        if begun:
            own = self._parts.find(list(begun))
            new = [(answer, None, by) for key, (answer, by) in begun.items() if key not in own]
            self._parts.save(new)
            self.look_again_for_parts()

    def look_again(self) -> None:
        """Take in what other jobs have stored or saved meanwhile."""
        self._index = None
        self.look_again_for_parts()

    def look_again_for_parts(self) -> None:
        self._parts = Parts(self._store, self._identity)

    def resume(self, requests: Sequence[Request]) -> list[Request]:
        """Return requests that are about to be sent, each with what is saved of its answer."""
        keys = [
            request.key
            for request in requests
            if request.decoding.start is None
            and not (self._replace or why_not_continue(self._model, request.decoding))
        ]
        found = self._parts.find(keys) if keys else {}
        self._saved |= dict.fromkeys(keys) | found
        return [replace(r, begun=found[r.key].answer) if r.key in found else r for r in requests]

    def save_unfinished(self, answers: Iterable[Unfinished], made_by: dict[str, Any]) -> int:
        """Save the answers that have grown, and return how many tokens are new."""
        grown = [a for a in answers if a.key in self._saved and self._new_tokens(a) > 0]
        new_tokens = sum(map(self._new_tokens, grown))
        saves = self._parts.save((a, self._saved[a.key], made_by | self._tags) for a in grown)
        self._saved |= {saved.answer.key: saved for saved in saves}
        return new_tokens

    def add(self, result: Result, made_by: dict[str, Any]) -> int:
        """Store a result, and return how many of its tokens had not been saved before."""
        if self._writer is None:
            self._writer = SegmentWriter(self._store, self._identity, self._about)
        self._writer.append(result, made_by | self._tags)
        self._note_maker(result.key, made_by)
        if self._index is not None:
            self._unindexed.add(result.key.encode())
        if self._replace:
            self._added.add(result.key.encode())
        if not isinstance(result, Generation):
            return 0
        new_tokens = self._new_tokens(result) if result.tokens else result.output_tokens
        self._saved.pop(result.key, None)
        return max(new_tokens, 0)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._retract_replaced()
            delete_spent_files(self._store, self._identity)

    def _note_maker(self, key: str, made_by: dict[str, Any]) -> None:
        if self._notes_makers:
            self.makers[key] = {name: made_by[name] for name in made_by if name not in self._tags}

    def _new_tokens(self, answer: Generation | Unfinished) -> int:
        saved = self._saved.get(answer.key)
        is_same_draw = saved and saved.answer.retries == (answer.retries or 0)
        return len(answer.tokens) - (len(saved.answer.tokens) if saved and is_same_draw else 0)

    def _retract_replaced(self) -> None:
        """Mark replaced records as invalid. Their successors are written, so none is lost."""
        if self._replace and self._writer:
            others = (key for own in self._added for key in self._other_keys.get(own, ()))
            replaced = self._added | {key.encode() for key in others}
            earlier = holders(self._store, self._identity, replaced)
            earlier.pop(self._writer.path.name, None)
            retract(self._store, self._identity, earlier)
            forget_parts(self._store, self._identity, np.array(list(replaced), KEY))
