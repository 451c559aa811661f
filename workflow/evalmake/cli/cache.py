"""`evalmake cache` lists, verifies and prunes the store."""

import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Container
from pathlib import Path

from tqdm import tqdm

from evalmake.cli.consent import add_yes_argument, require_consent
from evalmake.cli.project import preview
from evalmake.cli.settings import add_config_argument, config_files
from evalmake.config.loading import load_shared_settings
from evalmake.errors import EvalmakeError, suggest
from evalmake.stages.render.spec import RENDER
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.pruning import prune, take_stock
from evalmake.store.saved_index import discard_orphans
from evalmake.system.terminal import printable, text_table

_REASONS = ("unused", "forgotten", "repeated", "damaged")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=list(_ACTIONS), default="list")
    add_config_argument(parser)
    parser.add_argument("--store", type=Path, help="the store's folder (default: the config's)")
    pruning = parser.add_argument_group(
        "prune", "It removes forgotten, repeated and damaged records, and whatever is named here."
    )
    pruning.add_argument(
        "--unused", action="store_true", help="remove the records that this config does not need"
    )
    pruning.add_argument(
        "--identity",
        action="append",
        default=[],
        help="remove the records of the model that `list` shows with this identity",
    )
    pruning.add_argument(
        "--older-than",
        type=float,
        metavar="DAYS",
        help="remove the records of models that got no new one for this many days",
    )
    add_yes_argument(pruning)


def run(args: Namespace) -> int:
    if args.action != "prune" and (args.unused or args.identity or args.older_than is not None):
        raise EvalmakeError("--unused, --identity and --older-than go with `evalmake cache prune`")
    store = Store(args.store or Path(load_shared_settings(args.configfile).store))
    if args.action == "prune":
        discard_orphans(store)
    if not store.identities():
        print(printable(f"The store {store.root} is empty."))
        return 0
    return _ACTIONS[args.action](store, args)


def _list(store: Store, _: Namespace) -> int:
    rows = []
    for identity in store.identities():
        about = store.about(identity)
        size = sum(path.stat().st_size for path in store.segments(identity))
        written = time.strftime("%Y-%m-%d %H:%M", time.localtime(_last_written(store, identity)))
        names = identity[:12], about.get("name", "?"), about.get("engine", "?")
        rows.append((*names, len(Index(store, identity).keys), _size(size), written))
    header = ("identity", "first named", "engine", "records", "size", "last written")
    print(printable(text_table(header, rows)))
    return 0


def _verify(store: Store, _: Namespace) -> int:
    records, damage = 0, []
    for identity in store.identities():
        index = Index(store, identity, rescan=True)
        records += len(index.keys)
        damage += index.damage
    print(printable("\n".join([*damage, f"{records:,} records are intact."])))
    if damage:
        print("A run generates again what it needs of the rest. `evalmake cache prune` drops it.")
    return 1 if damage else 0


def _prune(store: Store, args: Namespace) -> int:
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
    if not rows:
        print("Nothing to prune.")
        return 0
    print(printable(text_table(("identity", "first named", *_REASONS, "kept"), rows)))
    require_consent(args, f"Delete {total:,} records, for everyone who uses {store.root}?")
    freed = sum(prune(store, identity, segments) for identity, segments in segments_of.items())
    print(f"Freed {_size(freed)}.")
    return 0


def _keys_to_keep(store: Store, args: Namespace) -> dict[str, Container[bytes]]:
    """Return the keys to keep, for each model that is not kept whole."""
    identities = store.identities()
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
        for _, _, identity, keys in found.cells():
            to_keep.setdefault(identity, set()).update(keys.tolist())
    for prefix in args.identity:
        matching = [identity for identity in identities if identity.startswith(prefix)]
        if len(matching) != 1:
            known = suggest(prefix, (identity[:12] for identity in identities))
            raise EvalmakeError(f"{len(matching)} identities begin with '{prefix}'. {known}")
        to_keep[matching[0]] = set()
    if args.older_than is not None:
        limit = time.time() - args.older_than * 86400
        to_keep |= {each: set() for each in identities if _last_written(store, each) < limit}
    return dict(to_keep)


def _last_written(store: Store, identity: str) -> float:
    paths = store.segments(identity) or [store.folder(identity)]
    return max(path.stat().st_mtime for path in paths)


def _size(count: int) -> str:
    return str(tqdm.format_sizeof(count, "B"))


_ACTIONS = {"list": _list, "verify": _verify, "prune": _prune}
