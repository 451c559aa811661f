"""A project whose engines are kept, apart from those of any other test."""

import json
from contextlib import contextmanager

import psutil


@contextmanager
def keeping(project, minutes=10):
    # Longer than a socket's address may be.
    (temporary := project.folder.parent / ("temporary-" + "x" * 110)).mkdir()
    project.env["TMPDIR"], project.config["keep_engine_min"] = str(temporary), minutes
    try:
        yield project
    finally:
        project.evalmake("engine", "stop")


def kept(project):
    return json.loads(project.evalmake("engine", "list", "--json").stdout)


def processes_in(project):
    """Those whose working directory is the project's."""
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(project.folder)]
