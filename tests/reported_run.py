"""Make what a run's score jobs leave behind from given scores, for the report to read."""

from evalmake.config.report import Report
from evalmake.receipts import write_receipt
from evalmake.stages.report.names import table_rows
from evalmake.stages.report.outline import Outline
from evalmake.system.layout import Layout
from scored_cells import scored_cell

SCORER = "def given(response, target, row):\n    return float(response)\n"


def scored_run(folder, scores, groups=None, weights=None, **settings):
    """Return a layout and an outline. `scores[model, task]` lists each item's samples' scores."""
    layout, scorer = Layout(folder / "results"), folder / "mine.py"
    scorer.write_text(SCORER)
    for (model, task), items in scores.items():
        rows = [{"question": "Q?", "responses": [str(each) for each in own]} for own in items]
        cell = scored_cell(folder, rows, f"{scorer}:given")
        places = {
            "samples": layout.samples(model, task),
            "values": layout.table("score", model, task),
        }
        for name, place in places.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.parquet").rename(place)
        collected = {"kind": "generate", "parts": {"weights": (weights or {}).get(model, model)}}
        write_receipt(layout.receipt("collect", model, task), "made", collected)
        write_receipt(layout.receipt("score", model, task), "made", cell.receipt)
    rows = table_rows({model: (groups or {}).get(model) for model, _ in scores})
    about = dict.fromkeys(["path", "citation", "license", "description", "prompt"])
    return layout, Outline(
        cells=[[*cell, "made"] for cell in scores],
        rows=rows,
        baseline=next(iter(rows)),
        models={model: about for model, _ in scores},
        tasks={task: about | {"data": {"file": "rows.jsonl"}} for _, task in scores},
        has_load_tests=False,
        **Report().model_dump() | settings,
    )
