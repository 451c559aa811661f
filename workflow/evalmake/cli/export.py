"""`evalmake export` packs what a reviewer needs to rebuild every table."""

import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalmake import __version__
from evalmake.cli.scaffold import write_workflow
from evalmake.cli.selection import add_selection_arguments, launch_of
from evalmake.cli.settings import open_run
from evalmake.errors import EvalmakeError
from evalmake.stages.collect.spec import COLLECT
from evalmake.stages.export.for_reviewers import Export
from evalmake.stages.lock.spec import LOCK
from evalmake.stages.render.spec import RENDER
from evalmake.store.folder import Store

_ARCHIVES = {".zip": "zip", ".tar.gz": "gztar", ".tgz": "gztar", ".tar.xz": "xztar", ".tar": "tar"}
_README = f"""# Rebuild the tables

With evalmake {__version__} installed, run this here. It needs no GPU, weights or network.

    snakemake --cores 2

The tables are then in `results/`, and the last line says whether they reproduce `lock.yaml`.
Read `config/config.yaml` and any `data/*/code/` first: a config can name code to run.
"""


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        type=Path,
        default=Path("export"),
        help=f"a new folder, or a file that ends in {', '.join(_ARCHIVES)} (default: export)",
    )
    add_selection_arguments(parser)


def run(args: Namespace) -> None:
    args.configfile = launch_of(args).files
    found, target = open_run(args), args.target
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise EvalmakeError(f"{target} exists already. Remove it, or name another")
    if not found.is_current(LOCK):
        raise EvalmakeError(
            "the results are not those of this config. Run snakemake first, or give the "
            "--configfile and other flags that made them"
        )
    collected = (found.step(COLLECT.name, *step.names) for step in found.graph.of_stage(RENDER))
    results = found.results()
    cells = [step.spec.source.requests for step in collected if results.is_available(step.output)]
    kind = next((kind for end, kind in _ARCHIVES.items() if target.name.endswith(end)), None)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".export-") as scratch:
        folder = Path(scratch) / "export"
        write_workflow(folder, profiles=["default"])
        (folder / "README.md").write_text(_README, encoding="utf-8")
        export = Export(found.step(LOCK.name).spec, results, folder)
        count = export.write(Store(Path(found.experiment.store)), cells)
        if kind:
            Path(shutil.make_archive(str(folder), kind, folder)).replace(target)
        else:
            target.mkdir(exist_ok=True)
            for path in folder.iterdir():
                path.replace(target / path.name)
    print(f"{target} has the lock, {count:,} records, the data, and the models without weights.")
