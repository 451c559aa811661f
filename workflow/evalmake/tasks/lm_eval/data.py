"""What an lm-eval task gets when it calls `datasets.load_dataset`.

Each answer is backed by files in a new folder. Only for such data does `datasets` remember the
result of a `map`, and tasks that shuffle their choices rely on that to shuffle once.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from glob import glob
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa

from evalmake.config.sources import Source
from evalmake.data.commits import resolve_commit
from evalmake.data.files import read_rows
from evalmake.data.hub_errors import hub_error
from evalmake.errors import EvalmakeError
from evalmake.system.atomic import replacing, write_json
from evalmake.system.digests import digest
from evalmake.system.tables import Row
from evalmake.tasks.lm_eval.declaration import is_hub_id

SUBSET_FIELDS = ("subset", "subject")
_load_dataset = datasets.load_dataset


class Datasets:
    """Stands in for `datasets.load_dataset`."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="evalmake-")
        self._given: dict[str, dict[str, datasets.Dataset]] = {}
        self.lacking: list[str] = []  # the splits that were asked for in vain
        self.files: list[Path] = []  # that were saved or read
        self.local_files: list[Path] = []  # the user's, that the task's YAML names
        self.commits: dict[str, str] = {}  # of the Hub datasets that were opened, for the lock

    def __call__(self, path: str, name: str | None = None, **options: Any) -> Any:
        options = {key: value for key, value in options.items() if value is not None}
        for key in ("trust_remote_code", "streaming", "token"):  # which change no row
            options.pop(key, None)
        return self.load(path, name, options)

    def load(self, path: str, name: str | None, options: dict[str, Any]) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        self._scratch.cleanup()

    def _new_file(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch.name)) / "rows.arrow"


class SavedDatasets(Datasets):
    """Reads each dataset from a folder. Given `revisions`, it first downloads those it lacks."""

    def __init__(self, folder: Path, revisions: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self._folder, self._revisions = folder, revisions

    def load(self, path: str, name: str | None, options: dict[str, Any]) -> Any:
        call = json.dumps([path, name, options], sort_keys=True, default=str)
        if call not in self._given:
            listing = self._folder / f"{digest(call)[:16]}.json"
            if self._revisions is not None and not (is_hub_id(path) and listing.exists()):
                self._save(listing, *self._download(path, name, options))
            if not listing.exists():
                raise EvalmakeError(f"the dataset {path} is not among those in {self._folder}")
            saved = json.loads(listing.read_bytes())
            splits = saved["splits"]
            if saved["commit"]:
                self.commits[f"dataset {path}"] = saved["commit"]
            self.files += [listing, *(self._folder / file for file in splits.values())]
            self._given[call] = {split: self._open(file) for split, file in splits.items()}
        found = self._given[call]
        return found[""] if "" in found else datasets.DatasetDict(found)

    def _open(self, name: str) -> datasets.Dataset:
        (link := self._new_file()).symlink_to((self._folder / name).resolve())
        return datasets.Dataset.from_file(str(link))

    def _download(self, path: str, name: str | None, options: Row) -> tuple[Any, str | None]:
        """Return a dataset, and its commit if it is the Hub's."""
        if not is_hub_id(path):
            self.local_files += _local_files([path, *map(options.get, ("data_files", "data_dir"))])
            uncached = options | {"cache_dir": str(self._new_file().parent)}
            return _load_dataset(path, name, **uncached), None
        from huggingface_hub import HfApi

        revision = (self._revisions or {}).get(path) or options.get("revision", "main")
        commit = resolve_commit(path, revision, "dataset")
        try:
            # Without the Hub, `datasets` would give whichever commit it happens to have.
            HfApi().dataset_info(path, revision=commit)
            return _load_dataset(path, name, **options | {"revision": commit}), commit
        except Exception as error:
            if "scripts are no longer supported" in str(error):
                raise EvalmakeError(
                    f"the dataset {path} is a script, which `datasets` no longer runs. "
                    "Give its rows as files in `splits`"
                ) from None
            raise hub_error(error, "dataset", path, commit) from None

    def _save(self, listing: Path, loaded: Any, commit: str | None) -> None:
        splits = loaded if isinstance(loaded, dict) else {"": loaded}
        files = {str(split): f"{listing.stem}-{n}.arrow" for n, split in enumerate(splits)}
        for split, rows in splits.items():
            with replacing(self._folder / files[split]) as temporary:
                _write(temporary, rows.data.table)
        write_json(listing, {"splits": files, "commit": commit})


class LocalSplits(Datasets):
    """Gives the rows of the config's `splits`. A split that it lacks is empty."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        super().__init__()
        self._sources, self._first = sources, ""
        self._rows = {
            split: [row.fields for row in read_rows(Path(str(source.file)), **source.reading())]
            for split, source in sources.items()
        }
        self._subsets = {split: _by_subset(rows) for split, rows in self._rows.items()}

    def load(self, path: str, name: str | None, options: dict[str, Any]) -> Any:
        title = f"{path} ({name})" if name else path
        if title not in self._given:
            is_subset = any(name in subsets for subsets in self._subsets.values())
            if self._given and (self._first or not is_subset):
                raise EvalmakeError(
                    f"`splits` has no rows for {self._first or title}, one of several datasets "
                    "that this task reads. Name each row's dataset in a field `subset`"
                )
            self._first = "" if is_subset else title
            self._given[title] = {
                split: self._dataset(split, self._subsets[split][name] if is_subset else rows)
                for split, rows in self._rows.items()
            }
        splits = _EmptyIfLacking(self._given[title])
        splits.lacking = self.lacking
        return splits[options["split"]] if "split" in options else splits

    def _dataset(self, split: str, rows: list[Row]) -> datasets.Dataset:
        names = dict.fromkeys(name for row in rows or self._rows[split] for name in row)
        columns = {}
        for name in names:
            try:
                columns[name] = pa.array([row.get(name) for row in rows])
            except (pa.ArrowException, OverflowError) as error:
                file = self._sources[split].file
                raise EvalmakeError(f"{file}: `{name}` has mixed types: {error}") from None
        _write(file_path := self._new_file(), pa.table(columns))
        return datasets.Dataset.from_file(str(file_path))


class _EmptyIfLacking(datasets.DatasetDict):  # type: ignore[misc]
    """A task opens its training split even if it shows no examples."""

    lacking: list[str]

    def __missing__(self, split: str) -> datasets.Dataset:
        self.lacking.append(split)
        return next(iter(self.values())).select([])


def _by_subset(rows: list[Row]) -> dict[Any, list[Row]]:
    subsets = defaultdict(list)
    for row in rows:
        if name := next((row[field] for field in SUBSET_FIELDS if field in row), None):
            subsets[str(name)].append(row)
    return subsets


def _write(file: Path, table: pa.Table) -> None:
    with pa.ipc.new_stream(str(file), table.schema) as out:
        out.write_table(table)


def _local_files(named: Any) -> list[Path]:
    """Return the files that paths and patterns name, with the folders that could gain more."""
    if isinstance(named, dict | list | tuple):
        values = named.values() if isinstance(named, dict) else named
        return [file for value in values for file in _local_files(value)]
    matches = glob(str(named or ""), recursive=True)  # noqa: PTH207 - It may be absolute.
    found = [Path(path) for path in matches]
    folders = {path.parent for path in found if "*" in str(named)}
    return [*found, *folders, *(inner for path in found for inner in path.rglob("*"))]
