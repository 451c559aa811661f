"""`evalmake cache` lists, verifies and prunes the store."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from evalmake.cli.consent import add_yes_argument
from evalmake.cli.prune import prune_store
from evalmake.cli.settings import add_config_argument
from evalmake.config.loading import load_shared_settings
from evalmake.errors import EvalmakeError
from evalmake.store.folder import Store
from evalmake.store.index import Index
from evalmake.store.saved_index import discard_orphans
from evalmake.system.terminal import printable, text_table


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=list(_ACTIONS), default="list")
    add_config_argument(parser)
    parser.add_argument("--store", type=Path, help="the store's folder (default: the config's)")
    pruning = parser.add_argument_group(
        "prune",
        "It removes forgotten, repeated and damaged records, the saved parts of finished "
        "answers, and whatever is named here.",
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
    if not (store.identities() or store.parts().identities()):
        print(printable(f"The store {store.root} is empty."))
        return 0
    return _ACTIONS[args.action](store, args)


def _list(store: Store, _: Namespace) -> int:
    rows = []
    for identity in store.identities():
        about = store.about(identity)
        size = sum(path.stat().st_size for path in store.segments(identity))
        written = time.strftime("%Y-%m-%d %H:%M", time.localtime(store.last_written(identity)))
        names = identity[:12], about.get("name", "?"), about.get("engine", "?")
        rows.append(
            (*names, len(Index(store, identity).keys), tqdm.format_sizeof(size, "B"), written)
        )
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


_ACTIONS = {"list": _list, "verify": _verify, "prune": prune_store}
