"""A benchmark of conversations whose rows are joined from several published files."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evalmake.config.tasks import ItemSettings
from evalmake.data.url import download
from evalmake.errors import EvalmakeError
from evalmake.system.atomic import replacing
from evalmake.system.digests import digest
from evalmake.system.layout import DOWNLOADS
from evalmake.system.tables import Row
from evalmake.system.templates import Fields
from evalmake.tasks.conversation.items import prepare
from evalmake.tasks.items import Fetched, ItemSummary


@dataclass(frozen=True, slots=True)
class Published:
    name: str
    url: str  # of a folder, at one commit
    files: Mapping[str, tuple[str, str]]  # by our name: its path there, and a digest of its rows

    def fetch(self, given: str | None) -> Fetched:
        """Return the checked files, from the user's folder or else from a download."""
        folder = Path(given) if given else DOWNLOADS / f"{self.name}-{digest(self.url)[:8]}"
        for name, (path, _) in self.files.items():
            file, url = folder / name, f"{self.url}/{path}"
            advice = f"save it as {name} in a folder, and name that as the task's `references`"
            if not given and not self._is_intact(name, file):
                with replacing(file) as temporary:
                    download(url, temporary, advice)
            if not self._is_intact(name, file):
                raise EvalmakeError(
                    f"{file} is missing, or does not have the published rows of {url}. "
                    f"Download that, {advice}"
                )
        files = [folder / name for name in self.files]
        return Fetched(folder, files, files)

    def write_items(
        self,
        rows: Iterable[Row],
        settings: dict[str, Any],
        table: Path,
        more: Callable[[Fields], dict[str, Any]] = lambda _: {},
    ) -> ItemSummary:
        """Write the items of the joined rows, by the task's own templates."""

        def where(key: str) -> str:
            return f"tasks.{settings['name']}.{key}"

        with TemporaryDirectory() as folder:
            file = Path(folder, f"{self.name}.jsonl")
            file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
            task = ItemSettings.model_validate(settings["task"] | {"data": file.name})
            summary = prepare(task, {"data": file}, 0, False, table, where, more)
        return replace(summary, hashes={"data": digest(dict(self.files))})

    def _is_intact(self, name: str, file: Path) -> bool:
        try:
            return digest(read_lines(file)) == self.files[name][1]
        except (OSError, ValueError):
            return False


def read_lines(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
