"""How a judge is sampled, and which response each of its verdicts is about."""

from pathlib import Path

import pytest
import yaml

from evalmake.config.loading import load_config
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.stages.score.spec import Verdicts
from evalmake.stages.steps import Input
from evalmake.store.responses import RESPONSES
from evalmake.system.tables import write_rows
from prepared import jsonl
from scored_cells import scored_cell

VERDICTS = {"q0#0": "Yes", "q0#1": "No", "q1#0": "No", "q1#1": "No"}
SERVED = {"engine": "openai", "options": {"base_url": "http://127.0.0.1:1/v1"}}


def judged(folder, ids):
    table = folder / "verdicts.parquet"
    write_rows(table, RESPONSES, ({"id": i, "prompt": "", "response": VERDICTS[i]} for i in ids))
    rows = [{"question": question, "responses": ["a", "b"]} for question in "xy"]
    verdicts = Verdicts(Input((), table.with_suffix(".json"), ""), ("<t>", "</t>"))
    return scored_cell(folder, rows, "judge", verdicts={"judge": verdicts})


@pytest.mark.parametrize("ids", [[*VERDICTS], [*VERDICTS][::-1], sorted([*VERDICTS] * 4)])
def test_verdicts_are_joined_by_id(tmp_path, ids):
    cell = judged(tmp_path, ids)
    assert [s["score"] for s in cell.samples] == [1, 0, 0, 0] and cell.value("judge") == 0.25


def test_a_missing_verdict_is_named(tmp_path):
    with pytest.raises(EvalmakeError, match="no verdict on q0#1"):
        judged(tmp_path, ["q0#0", "q1#0", "q1#1"])


@pytest.mark.parametrize(
    ("model", "sampling", "message"),
    [
        ({}, {"top_p": 0.9}, r"tasks.t.scorer.sampling.top_p: has no effect"),
        ({"sampling": {"top_k": 5}}, {}, r"judges.j.sampling.top_k: has no effect"),
        (SERVED, {"beams": 2}, "the openai engine cannot"),
        ({"engine": "transformers"}, {"structured_outputs": {"choice": ["yes"]}}, "cannot do this"),
        ({"engine": "vllm"}, {"temperature": 0.001}, "vLLM would raise"),
    ],
)
def test_a_judges_sampling_is_checked_against_its_engine(here, model, sampling, message):
    scorer = {"name": "judge", "model": "j", "rubric": "{{ response }}", "sampling": sampling}
    task = {"data": jsonl("rows.jsonl", [{"q": "Why?"}]), "prompt": "{{ q }}", "scorer": scorer}
    config = {"models": {"m": "lab/m"}, "judges": {"j": {"path": "lab/j"} | model}}
    Path("c.yaml").write_text(yaml.safe_dump(config | {"tasks": {"t": task}}))
    with pytest.raises(ConfigError, match=message):
        load_config([Path("c.yaml")])
