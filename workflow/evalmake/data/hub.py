"""One split of a Hub dataset, at one commit, as a Parquet file."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from evalmake.data.hub_errors import hub_error
from evalmake.errors import EvalmakeError, some, suggest
from evalmake.system.atomic import replacing
from evalmake.system.digests import digest

_GROUP_ROWS = 4096


def fetch_hub(repo: str, *, names: Sequence[str], split: str, commit: str, folder: Path) -> Path:
    """Return a file of the named configs' rows, each row with its config's name as `subset`.

    Without `names`, it holds the default config. A file that was made earlier needs no network.
    """
    title = re.sub(r"\W+", "-", repo)
    path = folder / f"{title}-{digest(repo, list(names), split, commit)[:16]}.parquet"
    if _is_whole(path):
        return path
    if Path(repo).is_dir():  # `datasets` would read it, whatever the commit.
        raise EvalmakeError(
            f"the folder {repo} hides the Hub dataset of that name. Rename the folder, or name "
            "a file in it: `data: FOLDER/FILE`"
        )
    folder.mkdir(parents=True, exist_ok=True)
    # In a cache of its own, or else an offline `datasets` would serve any commit that it has.
    with TemporaryDirectory(dir=folder) as cache, replacing(path) as temporary:
        try:
            configs: list[str | None] = [*names] or [None]
            tables = [_load(repo, name, split, commit, cache) for name in configs]
            table = pa.concat_tables(tables, promote_options="permissive")
        except EvalmakeError:
            raise
        except Exception as error:
            raise _explain(error, repo, commit) from None
        pq.write_table(table, temporary, row_group_size=_GROUP_ROWS, compression="zstd")
    return path


def _is_whole(path: Path) -> bool:
    try:
        pq.read_metadata(path)
    except (OSError, pa.ArrowException):
        return False
    return True


def _load(repo: str, name: str | None, split: str, commit: str, cache: str) -> pa.Table:
    import datasets
    from huggingface_hub import constants

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    constants.HF_HUB_DISABLE_TELEMETRY = True
    datasets.disable_progress_bars()
    try:
        builder = datasets.load_dataset_builder(repo, name, revision=commit, cache_dir=cache)
    except ValueError as error:
        if not re.match("Config name is missing|BuilderConfig .* not found", str(error)):
            raise
        known = re.findall(r"'([^']+)'", re.findall(r"\[.*\]", str(error))[0])
        problem = f"has no config '{name}'" if name else "has several configs, so set `name`"
        raise EvalmakeError(f"the dataset {repo} {problem}. {suggest(name or '', known)}") from None

    # Left alone, it downloads every split, and a training set can be a thousand times larger.
    files = builder.config.data_files
    wanted = re.sub(r"\[.*?\]|\s", "", split).split("+")
    for each in wanted:
        if each not in files:
            hint = suggest(each, map(str, files))
            raise EvalmakeError(f"the dataset {repo} has no split '{each}'. {hint}")
    for each in files.keys() - set(wanted):
        del files[each]
    builder.download_and_prepare(verification_mode="no_checks")
    table = builder.as_dataset(split).with_format("arrow")[:].replace_schema_metadata()
    if name is None:
        return table
    table = table.rename_columns(["own_subset" if c == "subset" else c for c in table.column_names])
    return table.append_column("subset", pa.repeat(name, len(table)))


def _explain(error: Exception, repo: str, commit: str) -> EvalmakeError:
    if "scripts are no longer supported" in str(error):
        return EvalmakeError(
            f"the dataset {repo} is built by a script, which is never run. Try its Parquet "
            "export, `revision: refs/convert/parquet`, or download its files and give a path"
        )
    if isinstance(error, pa.ArrowException):
        return EvalmakeError(
            f"the configs of the dataset {repo} do not fit in one table ({error}). "
            "Make a task of each"
        )
    if type(error).__name__ == "DatasetGenerationError":
        reason = some(str(error.__cause__).splitlines(), 1)
        return EvalmakeError(f"the files of the dataset {repo} cannot be read: {reason}")
    return hub_error(error, "dataset", repo, commit)
