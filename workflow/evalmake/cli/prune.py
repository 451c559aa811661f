"""`evalmake cache prune` deletes the records and saved parts that are not wanted."""

import time
from argparse import Namespace
from collections import Counter
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from evalmake.cli.consent import require_consent
from evalmake.cli.project import preview
from evalmake.cli.settings import config_files
from evalmake.errors import EvalmakeError, suggest
from evalmake.stages.plan.other_limits import keys_under_other_limits
from evalmake.stages.render.spec import RENDER
from evalmake.store.conversations import keys_begun_alike, keys_used
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.store.parts import parts_of, spent_parts
from evalmake.store.pruning import Segment, prune, take_stock
from evalmake.store.request_table import read_keys
from evalmake.system.terminal import printable, text_table

_REASONS = ("unused", "forgotten", "repeated", "damaged")


def prune_store(store: Store, args: Namespace) -> int:
    to_keep = _keys_to_keep(store, args)
    segments_of = {each: take_stock(store, each, to_keep.get(each)) for each in store.identities()}
    rows, total, spared = [], 0, 0
    for identity, segments in segments_of.items():
        dropped = sum((s.dropped for s in segments if not s.is_open), Counter[str]())
        in_open_files = sum(s.dropped.total() for s in segments if s.is_open)
        spared += in_open_files
        if dropped:
            total += dropped.total()
            kept = sum(len(s.kept) for s in segments) + in_open_files
            name = store.about(identity).get("name", "?")
            rows.append((identity[:12], name, *(dropped[reason] for reason in _REASONS), kept))
    if spared:
        print(f"{spared:,} records are spared, since a job may still be writing their files.")
    parts = store.parts()
    parts_of_each = {each: _stock_of_parts(store, each, to_keep) for each in parts.identities()}
    spent = sum(s.dropped.total() for segments in parts_of_each.values() for s in segments)
    if not (rows or spent):
        print("Nothing to prune.")
        return 0
    if rows:
        print(printable(text_table(("identity", "first named", *_REASONS, "kept"), rows)))
    counts = {"records": total, "saved parts that are no longer needed": spent}
    what = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    require_consent(args, f"Delete {what}, for everyone who uses {store.root}?")
    freed = sum(prune(parts, identity, segments) for identity, segments in parts_of_each.items())
    freed += sum(prune(store, identity, segments) for identity, segments in segments_of.items())
    print(f"Freed {tqdm.format_sizeof(freed, 'B')}.")
    return 0


def _stock_of_parts(store: Store, identity: str, to_keep: dict[str, set[bytes]]) -> list[Segment]:
    """Decide which of a model's parts to keep: those of unfinished answers that are wanted."""
    keys = Index(store.parts(), identity).keys
    if identity in to_keep:
        keys = parts_of(store, identity, np.array(list(to_keep[identity]), KEY))
    return take_stock(store.parts(), identity, set(keys.tolist()) - spent_parts(store, identity))


def _keys_to_keep(store: Store, args: Namespace) -> dict[str, set[bytes]]:
    """Return the keys to keep, for each model that is not kept whole."""
    identities = sorted({*store.identities(), *store.parts().identities()})
    to_keep: dict[str, set[bytes]] = {}
    if args.unused:
        found = preview(args)
        if errors := found.plan.errors:
            raise EvalmakeError(
                f"what {errors[0].model} needs for {errors[0].task} is unknown, so nothing "
                f"is pruned: {errors[0].error}"
            )
        if Path(found.run.experiment.store).resolve() != store.root.resolve():
            raise EvalmakeError(f"{config_files(args)[0]} uses another store than {store.root}")
        if any(step.receipt not in found.run.current for step in found.run.graph.of_stage(RENDER)):
            raise EvalmakeError("which verdicts this config needs is unknown. Run snakemake first")
        to_keep = {identity: set() for identity in identities}
        index_of = lru_cache(1)(partial(Index, store))  # A model's cells come together.
        for asked in found.cells():
            keys, identity = read_keys(asked.table), asked.model.identity
            missing = np.flatnonzero(index_of(identity).find(keys) < 0)
            sources = keys_under_other_limits(asked, store, missing)
            if asked.converses:
                index = index_of(identity)
                begun = keys_begun_alike(asked.table, index, identity, asked.salt, every=False)
                keys = np.concatenate([keys_used(asked.table, index), begun])
            to_keep.setdefault(identity, set()).update(keys.tolist(), sources.tolist())
    for prefix in args.identity:
        matching = [identity for identity in identities if identity.startswith(prefix)]
        if len(matching) != 1:
            known = suggest(prefix, (identity[:12] for identity in identities))
            raise EvalmakeError(f"{len(matching)} identities begin with '{prefix}'. {known}")
        to_keep[matching[0]] = set()
    if args.older_than is not None:
        limit = time.time() - args.older_than * 86400
        to_keep |= {each: set() for each in identities if store.last_written(each) < limit}
    return to_keep
