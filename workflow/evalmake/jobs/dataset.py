"""Write what a cell exports: sampled datasets, and a submission to pfgen's leaderboard."""

from pathlib import Path

from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, read_receipt, require, watching
from evalmake.stages.export.dataset import write_dataset
from evalmake.stages.render.arrangement import Arrangement
from evalmake.tasks.pfgen.leaderboard import write_submission


def run(spec: Spec) -> Receipt:
    layout, wanted, (model, task) = spec.layout, spec.wanted, spec.names
    samples, items = layout.samples(model, task), layout.table("prepare", task)
    shots, how = require(layout.receipt("prepare", task))["shots"], Arrangement(**wanted["how"])
    made, notices = [], []
    for form in wanted["forms"]:
        made.append(layout.dataset(model, task, form))
        counts = write_dataset(samples, items, shots, form, made[-1], how, wanted["opening_tag"])
        notices.append(f"{made[-1]}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()))
    if wanted["pfgen"]:
        made += _submission(spec, layout.submission(model, task))
    return {"notices": notices, "files": list(map(str, made)), "watch": watching(made)}


def _submission(spec: Spec, folder: Path) -> list[Path]:
    layout, given = spec.layout, spec.wanted["pfgen"]
    decoding = require(layout.receipt("collect", *spec.names)).get("decoding", {})
    described = read_receipt(layout.receipt("fingerprint", spec.names[0])).get("model", {})
    config = decoding | {key: described.get(key) for key in ("engine", "dtype", "quantization")}
    config |= {"tensor_parallel_size": described.get("gpus"), **given["config"]}
    write_submission(folder, config, layout.samples(*spec.names), given["column"])
    return sorted(folder.iterdir())
