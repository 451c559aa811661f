"""The Snakemake command that runs a selection, and the folder that its results go to."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evalmake.api.selection import (
    Selection,
    as_name,
    checked_config,
    without_overlay_places,
    write_overlay,
)
from evalmake.bundle import ROOT, SNAKEFILE, python_path
from evalmake.config.loading import Config, load_shared_settings
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.pipeline.compat import results_folder
from evalmake.system.digests import digest
from evalmake.system.layout import OVERLAYS, Layout

_CORE_FLAGS = ("--cores", "-c", "--jobs", "-j", "--profile")


@dataclass(frozen=True)
class Launch:
    """A checked config, and the files that Snakemake reads it from."""

    files: list[Path]
    config: Config
    layout: Layout
    is_whole_config: bool

    def command(self, profile: str | None = None, more: Sequence[str] = ()) -> list[str]:
        """`more` are arguments for Snakemake. The project's Snakefile runs only a whole config."""
        command = [sys.executable, "-m", "snakemake", *(word for word in more if word != "--")]
        has_own = any(Path(name).exists() for name in ("Snakefile", "workflow/Snakefile"))
        if not (has_own and self.is_whole_config):
            command += ["--snakefile", str(SNAKEFILE)]
        command += ["--configfile", *map(str, self.files)]
        if profile:
            return [*command, "--profile", _profile(profile)]
        has_cores = any(word.startswith(_CORE_FLAGS) for word in more)
        return command if has_cores else [*command, "--cores", "all"]


def prepare(selection: Selection, output: Path | None = None) -> Launch:
    """Write a selection's overlays, and check the config that they make.

    Unless it is the whole config, its results go to `output` or else to a folder of their own.
    """
    try:
        files = selection.write_overlays()
    except ConfigError as error:
        raise without_overlay_places(error) from None
    config = checked_config(files)
    usual = results_folder(load_shared_settings(selection.own_files).pathvars)
    folder = results_folder(config.experiment.pathvars)
    if output:
        _check_output(output)
        folder = output
    elif folder == usual and not selection.is_whole_config:
        folder = side_folder(config, files)
    if (
        folder.resolve() == usual.resolve()
        and selection.own_files
        and not selection.is_whole_config
    ):
        raise ConfigError(f"{usual}/ is for the whole config. Name another folder for this run")
    if folder != results_folder(config.experiment.pathvars):
        files.append(write_overlay({"pathvars": {"results": str(folder)}}))
    return Launch(files, config, Layout(folder), not any(f.parent == OVERLAYS for f in files))


def side_folder(config: Config, asked: object) -> Path:
    """Return a folder beside the usual results. The same question always gets the same one."""
    experiment = config.experiment
    usual = results_folder(experiment.pathvars).absolute()
    names = [*experiment.only.models[:2], *experiment.only.tasks[:2]]
    name = "-".join([*map(as_name, names), digest(repr(asked))[:8]])
    return Path(os.path.relpath(f"{usual}-adhoc")) / name


def run_quietly(command: Sequence[str], log: Path) -> None:
    """Run Snakemake with its output in a log. If it fails, raise an error with the cause."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as file:
        code = subprocess.call(command, stdout=file, stderr=file, env=environment())
    if code:
        raise EvalmakeError(_cause(log.read_text("utf-8", errors="replace"), log))


def environment() -> dict[str, str]:
    return os.environ | {"PYTHONPATH": python_path()}


def _check_output(folder: Path) -> None:
    """A run removes outdated files such as `figures/`, so it is given no folder of the user's."""
    is_ours = (folder / "work").is_dir() or any(folder.glob("logs/*/snakemake.log"))
    if folder.exists() and not (folder.is_dir() and (is_ours or not any(folder.iterdir()))):
        raise ConfigError(f"{folder} holds files that are not a run's results. Name a new folder")


def _profile(name: str) -> str:
    """Return a profile's folder: the project's or else the shipped one. Snakemake finds others."""
    folders = (Path(name), Path("profiles", name), ROOT / "profiles" / name)
    return next((str(folder) for folder in folders if folder.is_dir()), name)


def _cause(output: str, log: Path) -> str:
    if "Directory cannot be locked" in output:
        return "a run is going on in this folder. `evalmake status` shows its progress"
    own = [
        line.removeprefix("Error: ").removeprefix("Error ")
        for line in output.splitlines()
        if line.startswith(("Error: ", "Error in ")) and not line.startswith("Error in rule")
    ]
    missing = output.partition("\nMISSING:\n")[2].partition("\n\n")[0]
    own = own or [line.strip() for line in missing.splitlines()]
    return "\n".join([*own, f"The full output is in {log}"]) if own else output.strip()
