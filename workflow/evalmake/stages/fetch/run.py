"""Download one dataset, or one model."""

from pathlib import Path

from evalmake.data.hub import fetch_hub
from evalmake.data.url import fetch_url
from evalmake.models import fetch
from evalmake.models.files import counted_files
from evalmake.stages.fetch.spec import (
    Downloaded,
    FetchDataSpec,
    FetchModelSpec,
    PfgenReferences,
    UrlFile,
)
from evalmake.stages.workspace import Workspace
from evalmake.system.layout import DOWNLOADS
from evalmake.tasks.pfgen.references import REFERENCES, check_references, fetch_benchmark


def fetch_data(spec: FetchDataSpec, work: Workspace) -> Downloaded:
    source = spec.source
    if isinstance(source, PfgenReferences):
        folder = Path(source.folder) if source.folder else fetch_benchmark(DOWNLOADS)
        work.hand_on(folder / name for name in REFERENCES)
        check_references(folder)
        return Downloaded(folder)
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
