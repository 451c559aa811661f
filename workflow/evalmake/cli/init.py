"""`evalmake init FOLDER` starts a project, with the demo as its config."""

import shlex
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalmake.bundle import ROOT
from evalmake.cli.scaffold import write_workflow
from evalmake.errors import EvalmakeError

_COPIED = ("config/config.yaml", "config/schema.json", "config/README.md", "config/demo")
_IGNORED = "/results/\n/results-adhoc/\n/.evalmake/*\n!/.evalmake/pins.json\n.snakemake/\n"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the project's folder, which is made if needed")


def run(args: Namespace) -> None:
    folder = args.folder
    profiles = [path.name for path in (ROOT / "profiles").iterdir()]
    made = ["Snakefile", "slurm", *_COPIED, *(f"profiles/{name}" for name in profiles)]
    if taken := [n for n in made if (folder / n).exists() or (folder / n).is_symlink()]:
        raise EvalmakeError(f"{folder} already has {', '.join(taken)}. Nothing was written")
    (folder / "config").mkdir(parents=True, exist_ok=True)
    for name in _COPIED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    write_workflow(folder, profiles)
    (folder / "slurm").symlink_to("profiles/slurm")  # where `--profile slurm` looks
    with (folder / ".gitignore").open("a", encoding="utf-8") as file:
        file.write("\n" + _IGNORED if file.tell() else _IGNORED)
    print(f"Run the demo with:\n\n  cd {shlex.quote(str(folder))} && snakemake --cores all\n")
    print("Then put your own models and tasks in config/config.yaml.")
