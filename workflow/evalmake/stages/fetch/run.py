"""Download one dataset, or one model."""

from pathlib import Path
from pkgutil import resolve_name

from evalmake.data.hub import fetch_hub
from evalmake.data.url import fetch_url
from evalmake.models import fetch
from evalmake.models.files import counted_files
from evalmake.stages.fetch.spec import (
    Downloaded,
    FetchDataSpec,
    FetchModelSpec,
    LibraryTask,
    References,
    UrlFile,
)
from evalmake.stages.workspace import Workspace
from evalmake.system.layout import DOWNLOADS
from evalmake.tasks.items import Fetched
from evalmake.tasks.registry import SOURCES


def fetch_data(spec: FetchDataSpec, work: Workspace) -> Downloaded:
    source = spec.source
    if isinstance(source, LibraryTask):
        download = resolve_name(str(SOURCES[source.library].download))
        fetched: Fetched = download(source.settings, source.folder)
        work.hand_on(fetched.files)
        work.watch(fetched.watched)
        return Downloaded(fetched.folder)
    if isinstance(source, References):
        fetch_references = resolve_name(str(SOURCES[source.benchmark].references))
        files: list[Path] = fetch_references(source.folder)
        work.hand_on(files)
        return Downloaded(files[0].parent)
    if isinstance(source, UrlFile):
        file = fetch_url(source.url, source.sha256, DOWNLOADS)
    else:
        names, split, commit = source.names, source.split, source.commit
        file = fetch_hub(source.repo, names=names, split=split, commit=commit, folder=DOWNLOADS)
    work.hand_on([file])
    return Downloaded(file)


def fetch_model(spec: FetchModelSpec, work: Workspace) -> Downloaded:
    place = spec.place
    folder = fetch.fetch_model(place.path, place.commit or "", place.with_weights)
    work.watch(counted_files(folder))
    return Downloaded(folder)
