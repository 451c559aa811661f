"""Make the items that a judge is asked about one cell."""

from evalmake.scorers.judge.rubric import judged_items
from evalmake.stages.prepare.spec import Items
from evalmake.stages.rubric.spec import RubricSpec
from evalmake.stages.workspace import Workspace
from evalmake.system.imports import arrow_without_pandas
from evalmake.system.tables import write_rows
from evalmake.tasks.items import ITEMS


def run(spec: RubricSpec, work: Workspace) -> Items:
    arrow_without_pandas()
    work.read(spec.items)
    tags = work.read(spec.responses).reasoning_tags(spec.reasoning_tags)
    rows = judged_items(spec.rubric, spec.items.table, spec.responses.table, tags, spec.system)
    write_rows(work.table, ITEMS, rows)
    work.hand_on([work.table])
    return Items(shots=[])
