"""Run the stages prepare, collect and score on given responses, without Snakemake."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from evalmake.config.tasks import ItemSettings
from evalmake.scorers.overlap.corpus import FORMULAS
from evalmake.stages.collect.external import collect_external
from evalmake.stages.collect.spec import Collected
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.score.cell import score_cell
from evalmake.stages.score.run import scorer_of
from evalmake.stages.score.spec import ScorerSettings, Scores, Scoring
from evalmake.system.tables import read_table_rows
from evalmake.tasks.templated.items import prepare


@dataclass
class Cell:
    folder: Path
    shots: list
    receipt: Scores
    collected: Collected

    @property
    def samples(self):
        return list(read_table_rows(self.folder / "samples.parquet"))

    @property
    def notices(self):
        return "\n".join(self.receipt.notices)

    def value(self, name):
        (metric,) = (metric for metric in self.receipt.metrics if metric.name == name)
        rows, column = list(read_table_rows(self.folder / "values.parquet")), metric.column
        if metric.kind != "corpus":
            return fmean(row[column] for row in rows)
        count = sum(name.startswith(f"{column}.") for name in rows[0])
        sums = [sum(row[f"{column}.{n}"] for row in rows) for n in range(count)]
        return FORMULAS[metric.formula](sums)


def scored_cell(folder, rows, scorer, options=None, references=None, verdicts=None, **task):
    """Each row has a `question` and `responses`, and may have `answer` and `finish_reason`."""
    data, items, responses = (
        folder / "rows.jsonl",
        folder / "items.parquet",
        folder / "responses.parquet",
    )
    data.write_text("".join(json.dumps({"id": f"q{n}"} | r) + "\n" for n, r in enumerate(rows)))
    target = {"target": "{{ answer }}"} if "answer" in rows[0] else {}
    settings = ItemSettings(**{"data": str(data), "prompt": "{{ question }}"} | target | task)
    prepared = prepare(settings, {"data": data}, 0, False, items, str)
    plain = Arrangement("chat", False, "\n\n", " ")
    collected = collect_external(data, items, prepared.shots, plain, False, responses)
    title = "score" if ".py:" in scorer else scorer  # so that its metrics have the usual names
    scorers = [ScorerSettings(scorer, title, options or {})]
    made = scorer_of(
        Scoring(scorers, ("<think>", "</think>")), collected.n, {}, references, verdicts
    )
    outputs = folder / "samples.parquet", folder / "values.parquet"
    receipt = score_cell(made, items, prepared.types, responses, *outputs)
    return Cell(folder, prepared.shots, receipt, collected)
