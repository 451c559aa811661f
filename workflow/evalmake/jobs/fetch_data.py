"""Download one dataset."""

from pathlib import Path

from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, watching
from evalmake.system.layout import DOWNLOADS


def run(spec: Spec) -> Receipt:
    source = spec.wanted
    if "pfgen" in source:
        from evalmake.tasks.pfgen.references import REFERENCES, check_references, fetch_benchmark

        folder = Path(source["pfgen"]) if source["pfgen"] else fetch_benchmark(DOWNLOADS)
        check_references(folder)
        return {"file": str(folder), "watch": watching(folder / name for name in REFERENCES)}
    if "url" in source:
        from evalmake.data.url import fetch_url

        file = fetch_url(source["url"], source["sha256"], DOWNLOADS)
    else:
        from evalmake.data.hub import fetch_hub

        names, split, commit = source["name"], source["split"], source["commit"]
        file = fetch_hub(source["hub"], names=names, split=split, commit=commit, folder=DOWNLOADS)
    return {"file": str(file), "watch": watching([file])}
