"""The shell words that run one of this package's modules as a job, and what that job is given."""

import os
import shlex
import sys
from pathlib import Path

from evalmake.bundle import PACKAGE, python_path
from evalmake.cluster.local_gpus import SHARE_GPUS
from evalmake.cluster.requeue import OWN_JOB
from evalmake.pipeline.compat import THREAD_VARIABLES, Snakemake
from evalmake.system.digests import digest
from evalmake.system.layout import STATE


def python_module(snakemake: Snakemake, module: str) -> str:
    """Return the words that run a module of this very package, be it installed or not."""
    python, folder = sys.executable, PACKAGE.parent
    if snakemake.uses_conda():
        python, folder = "python", _package_alone()
    words = [f"PYTHONPATH={shlex.quote(str(folder))}${{PYTHONPATH:+:$PYTHONPATH}}"]
    if not snakemake.is_main_process:
        words.append(f"{OWN_JOB}=1")
    elif snakemake.machine().gpus:
        words.append(f"{SHARE_GPUS}=1")
    return " ".join(["env", *words, shlex.quote(python), "-P", "-m", module])


def job_environment(threads: int) -> dict[str, str]:
    """Return the variables that a local job will have, for a process started ahead of it."""
    limits = dict.fromkeys(THREAD_VARIABLES, str(threads))
    return os.environ | limits | {"PYTHONPATH": python_path()}


def _package_alone() -> Path:
    """Return a folder with this package alone. Its neighbours would hide an environment's."""
    link = STATE.absolute() / "package" / digest(str(PACKAGE))[:8] / PACKAGE.name
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(PACKAGE)
    return link.parent
