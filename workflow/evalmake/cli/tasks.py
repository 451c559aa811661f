"""`evalmake tasks` lists the task files, and `evalmake tasks NAME` shows one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalmake.config.library import BUILT_IN, task_files
from evalmake.config.task_libraries import library_advice
from evalmake.config.yaml_file import read_yaml
from evalmake.errors import ConfigError, EvalmakeError, suggest
from evalmake.system.terminal import printable, text_table
from evalmake.tasks.lm_eval.search import search


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="show this task: its prompt, notes and citation")
    parser.add_argument(
        "--lm-eval",
        metavar="WORD",
        nargs="*",
        help="list lm-eval's tasks, groups and tags that have these words in their name or dataset",
    )


def run(args: Namespace) -> None:
    files = task_files()
    if args.lm_eval is not None:
        print(printable(search([*args.lm_eval, *filter(None, [args.name])])))
    elif args.name is None:
        rows = [(name, _origin(path), _description(path)) for name, path in sorted(files.items())]
        print(printable(text_table(("task", "from", "description"), rows)))
    elif args.name in files:
        read_yaml(files[args.name])
        text = files[args.name].read_text(encoding="utf-8-sig", errors="replace")
        print(printable(f"# {files[args.name]}\n{text.rstrip()}"))
    elif advice := library_advice(args.name, None):
        raise EvalmakeError(advice)
    else:
        raise EvalmakeError(f"no task file is called '{args.name}'. {suggest(args.name, files)}")


def _origin(path: Path) -> str:
    return "built-in" if path.parent == BUILT_IN else str(path)


def _description(path: Path) -> str:
    """Return a task's description, or its error, so that one broken file hides no others."""
    if path.parent != BUILT_IN and (advice := library_advice(path.stem, path)):
        return advice
    try:
        return " ".join(str(read_yaml(path).values.get("description") or "").split())
    except ConfigError as error:
        return f"Error: {error}"
