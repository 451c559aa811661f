"""Make the items that a judge is asked about one cell.

It reads the responses itself, since a cell that cannot be collected must hold up no other.
"""

from dataclasses import replace

from evalmake.jobs import collect
from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, watching
from evalmake.stages.prepare.items import ITEMS
from evalmake.stages.rubric.items import judged_items
from evalmake.system.file_hashes import hash_files
from evalmake.system.tables import write_rows


def run(spec: Spec) -> Receipt:
    wanted, (model, task, title) = spec.wanted, spec.names[0].split("~")
    answers = replace(spec, stage=f"judged/{title}", names=[model, task], wanted=wanted["collect"])
    collect.run(answers)
    items = spec.layout.table("prepare", task)
    rows = judged_items(wanted["rubric"], items, answers.table, wanted["reasoning_tags"])
    count = write_rows(spec.table, ITEMS, rows)
    answers.table.unlink()
    digest = hash_files([spec.table])[spec.table]
    return {"count": count, "digest": digest, "shots": [], "watch": watching([spec.table])}
