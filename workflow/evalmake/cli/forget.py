"""`evalmake forget` marks stored results as invalid, so that the next run generates them again."""

import shutil
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from evalmake.cli.consent import add_yes_argument, require_consent
from evalmake.cli.project import Preview, preview
from evalmake.cli.settings import add_config_argument
from evalmake.errors import EvalmakeError, suggest
from evalmake.stages.loadtests.spec import LOAD_PLAN, LoadPlan
from evalmake.stages.plan.other_limits import keys_under_other_limits
from evalmake.stages.receipts import last_result
from evalmake.stages.steps import Names
from evalmake.store.conversations import keys_begun_alike, keys_resting_on
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index, Keys
from evalmake.store.parts import forget_parts
from evalmake.store.request_table import read_keys
from evalmake.store.retractions import holders, retract
from evalmake.system.layout import LOAD_TESTS
from evalmake.system.terminal import printable, text_table


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="models, sweeps, tasks or load tests"
    )
    parser.add_argument(
        "--model", action="append", default=[], help="a model, if a task has the same name"
    )
    parser.add_argument(
        "--task", action="append", default=[], help="a task, if a model has the same name"
    )
    add_config_argument(parser)
    add_yes_argument(parser)


def run(args: Namespace) -> None:
    if not (args.names or args.model or args.task):
        raise EvalmakeError("name a model, a task, or both")
    found = preview(args)
    measured = last_result(LoadPlan, found.run.layout.receipt(LOAD_PLAN.name))
    tests = measured.tests if measured else {}
    cells = {name for cell in found.plan.by_names for name in cell}
    if args.names and all(name in tests and name not in cells for name in args.names):
        require_consent(args, f"Delete the measurements of {', '.join(args.names)}?")
        for name in (name for name in args.names if tests[name].id):
            shutil.rmtree(LOAD_TESTS / tests[name].id, ignore_errors=True)
        return
    _forget_records(args, found)


def _forget_records(args: Namespace, found: Preview) -> None:
    models, tasks = _named_models_and_tasks(args, found)
    store = Store(Path(found.run.experiment.store))
    cells, rows = [(asked, read_keys(asked.table)) for asked in found.cells()], []
    to_forget: dict[str, set[bytes]] = defaultdict(set)
    index_of = lru_cache(1)(partial(Index, store))  # A model's cells come together.
    related: dict[Names, Keys] = {}
    for asked, keys in cells:
        (model, task), identity = asked.names, asked.model.identity
        is_named = not models or {model, model.partition("@")[0]} & models
        if is_named and (not tasks or task in tasks):
            # Or else the next run would make the same answers from those under another limit.
            others = keys_under_other_limits(asked, store, np.arange(len(keys)))
            if asked.converses:
                turns = keys_begun_alike(
                    asked.table, index_of(identity), identity, asked.salt, every=True
                )
                others = np.concatenate([others, turns])
            own = related[asked.names] = np.concatenate([keys, others])
            is_begun = Index(store.parts(), identity).find(own) >= 0
            to_forget[identity].update(own[is_begun | (index_of(identity).find(own) >= 0)].tolist())
    for identity in {asked.model.identity for asked, _ in cells if asked.converses}:
        to_forget[identity] |= keys_resting_on(index_of(identity), to_forget[identity])
    # Cells that share requests with the chosen ones lose them too, so they are listed.
    for asked, keys in cells:
        lost = to_forget[asked.model.identity].intersection(related.get(asked.names, keys).tolist())
        if lost:
            rows.append((*asked.names, len(lost)))
    if not rows:
        print("The store has nothing for that.")
        return
    total = sum(map(len, to_forget.values()))
    print(printable(text_table(("model", "task", "results"), rows)))
    require_consent(args, f"Forget these {total:,} results, for everyone who uses {store.root}?")
    for identity, forgotten in to_forget.items():
        retract(store, identity, holders(store, identity, forgotten))
        forget_parts(store, identity, np.array(list(forgotten), KEY))
    print(f"Forgot {total:,} results. The next run generates them again.")


def _named_models_and_tasks(args: Namespace, found: Preview) -> tuple[set[str], set[str]]:
    cells = [asked.names for asked in found.cells()]
    known = {
        "model": {name for model, _ in cells for name in (model, model.partition("@")[0])},
        "task": {task for _, task in cells},
    }
    chosen: dict[str, set[str]] = {"model": set(), "task": set()}
    asked = [(name, list(known)) for name in args.names]
    asked += [(name, [kind]) for kind in known for name in getattr(args, kind)]
    for name, kinds in asked:
        matching = [kind for kind in kinds if name in known[kind]]
        if len(matching) == 2:
            raise EvalmakeError(f"'{name}' is both a model and a task. Use --model or --task")
        if not matching:
            for error in found.plan.errors:
                if name in (error.model, error.task):
                    raise EvalmakeError(f"{name} has no requests to forget: {error.error}")
            names = sorted(each for kind in kinds for each in known[kind])
            raise EvalmakeError(
                f"no {' or '.join(kinds)} is called '{name}'. {suggest(name, names)}"
            )
        chosen[matching[0]].add(name)
    return chosen["model"], chosen["task"]
