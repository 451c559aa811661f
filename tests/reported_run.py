"""Make what a run's score jobs leave behind from given scores, for the report to read."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from evalmake.config.experiment import Experiment
from evalmake.config.loading import Config
from evalmake.stages.report.cells import Evidence, Scored
from evalmake.stages.report.outlining import outline_of
from evalmake.stages.report.protocol import TaskProtocol, cell_protocol
from evalmake.system.layout import Layout
from scored_cells import scored_cell

SCORER = "def given(response, target, row):\n    return float(response)\n"


def scored_run(folder, scores, groups=None, weights=None, **settings):
    """Return what `analyse` takes. `scores[model, task]` lists each item's samples' scores."""
    layout, scorer = Layout(folder / "results"), folder / "mine.py"
    scorer.write_text(SCORER)
    found = Evidence()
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
        parts = {"weights": (weights or {}).get(model, model)}
        asked = SimpleNamespace(
            parts=parts,
            kind="generate",
            mode="chat",
            decoding={},
            has_chat_template=True,
            doubts=[],
            framing={},
        )
        collected = replace(cell.collected, rendered=asked)
        files = places["values"], places["samples"]
        stated = TaskProtocol(scorers=[{"name": "mine.py:given"}])
        protocol = cell_protocol(model, task, stated, collected, {})
        found.scored.append(Scored(model, task, *files, cell.receipt, collected, protocol))
    models = {model: (groups or {}).get(model) for model, _ in scores}
    return layout, outline_for(models, [task for _, task in scores], **settings), found


def outline_for(groups, tasks, skipped=(), **report):
    """Return the outline of some models, each with its `group` or None, on some tasks."""
    task = {"data": "rows.jsonl", "prompt": "{{ question }}", "scorer": "none"}
    models = {name: {"responses": "given.jsonl", "group": group} for name, group in groups.items()}
    values = {"models": models, "tasks": dict.fromkeys(tasks, task), "report": report}
    config = Config(Experiment.model_validate(values), {(): "the config"})
    return outline_of(config, {name: name for name in models}, list(skipped), {}, Path("results"))
