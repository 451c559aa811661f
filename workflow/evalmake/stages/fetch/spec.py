"""What is downloaded."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalmake.config.sources import Source
from evalmake.data.pins import Pins
from evalmake.models.locate import Place
from evalmake.stages.steps import Graph, Input, Stage
from evalmake.system.digests import digest
from evalmake.tasks.registry import SOURCES

_HUB_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "HOME")


@dataclass(frozen=True, slots=True)
class HubDataset:
    repo: str
    names: list[str]
    split: str
    commit: str


@dataclass(frozen=True, slots=True)
class UrlFile:
    url: str
    sha256: str


@dataclass(frozen=True, slots=True)
class References:
    benchmark: str  # the source of tasks that they belong to
    plugin: str  # a hash of its code, if another package provides it
    folder: str | None  # None to download them


@dataclass(frozen=True, slots=True)
class LibraryTask:
    library: str  # the source of tasks that downloads it
    settings: dict[str, Any]
    folder: str | None  # that holds what it would download


@dataclass(frozen=True, slots=True)
class FetchDataSpec:
    source: HubDataset | UrlFile | References | LibraryTask


@dataclass(frozen=True, slots=True)
class FetchModelSpec:
    place: Place
    cache: list[str | None]  # the variables that say where the Hub's cache is


@dataclass(frozen=True, slots=True)
class Downloaded:
    path: Path


FETCH_DATA = Stage("fetch_data", FetchDataSpec, Downloaded, "evalmake.stages.fetch.run:fetch_data")
FETCH_MODEL = Stage(
    "fetch_model", FetchModelSpec, Downloaded, "evalmake.stages.fetch.run:fetch_model"
)


def add_data_download(graph: Graph, source: Source, pins: Pins) -> Input[Downloaded]:
    remote: HubDataset | UrlFile = UrlFile(source.url or "", (source.sha256 or "").lower())
    if source.hub:
        commit = pins.get("dataset", source.hub, source.revision).commit
        remote = HubDataset(source.hub, source.name or [], source.split or "", commit)
    title = re.sub(r"\W+", "-", (source.hub or source.url or "").rpartition("/")[2])[:40]
    return graph.add(FETCH_DATA, (f"{title}-{digest(repr(remote))[:8]}",), FetchDataSpec(remote))


def add_references_download(graph: Graph, benchmark: str, folder: str | None) -> Input[Downloaded]:
    references = References(benchmark, SOURCES.plugin_hash(benchmark), folder)
    return graph.add(FETCH_DATA, (f"{benchmark}-{digest(folder)[:8]}",), FetchDataSpec(references))


def add_library_download(graph: Graph, task: LibraryTask) -> Input[Downloaded]:
    """Add a step. It runs a task's code, and so it gets a process of its own."""
    name = f"{task.library}-{digest(task.settings, task.folder)[:8]}"
    imports = str(SOURCES[task.library].download)
    return graph.add(FETCH_DATA, (name,), FetchDataSpec(task), process=name, imports=imports)


def add_model_download(graph: Graph, place: Place) -> Input[Downloaded]:
    cache = [os.environ.get(variable) for variable in _HUB_CACHE_VARIABLES]
    return graph.add(FETCH_MODEL, (place.download,), FetchModelSpec(place, cache))
