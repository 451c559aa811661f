"""Ask before deleting."""

from argparse import Namespace, _ActionsContainer

from evalmake.errors import EvalmakeError


def add_yes_argument(parser: _ActionsContainer) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")


def require_consent(args: Namespace, question: str) -> None:
    """Ask a question, and raise unless the answer is yes or `--yes` was given."""
    if args.yes:
        return
    try:
        answer = input(f"{question} [y/N] ")
    except EOFError:
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise EvalmakeError("nothing was changed. Answer yes, or pass --yes, to go on")
