"""`evalmake update` moves the config's Hub branches to their latest commits."""

from argparse import ArgumentParser, Namespace

from evalmake.cli.settings import add_config_argument, open_run
from evalmake.data.pins import resolve
from evalmake.errors import EvalmakeError, suggest
from evalmake.system.terminal import printable, text_table


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "repos", nargs="*", metavar="REPO", help="the Hub ids to update (default: all)"
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="only show what would move")
    add_config_argument(parser)


def run(args: Namespace) -> None:
    pins = open_run(args).pins
    repos = sorted({pin.repo for pin in pins.used})
    for repo in args.repos:
        if repo not in repos:
            raise EvalmakeError(f"the config uses no Hub id '{repo}'. {suggest(repo, repos)}")
    old = sorted((p for p in pins.used if p.repo in (args.repos or repos)), key=lambda p: p.repo)
    # The Hub's cache on this machine may be older than a pin, so only the Hub itself is asked.
    latest = [resolve(p.kind, p.repo, p.revision, use_cache=False) for p in old]
    moves = [(p, new) for p, new in zip(old, latest, strict=True) if new != p]
    if not moves:
        print(f"Nothing has moved, of {len(old)} pinned.")
        return
    rows = [(p.kind, p.repo, p.revision, p.commit[:12], new.commit[:12]) for p, new in moves]
    print(printable(text_table(("kind", "id", "revision", "from", "to"), rows)))
    if not args.dry_run:
        pins.move(new for _, new in moves)
        print("Moved. Earlier results stay in the store; `evalmake plan` says what is now missing.")
