"""A user's scorer's name and further keys, best-of-n, and the probability mass on right choices."""

import json
import math
import random
from itertools import combinations
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest
import yaml

from doc_examples import blocks
from evalmake.errors import EvalmakeError
from evalmake.scorers.samples_metrics import best_of, pass_at
from evalmake.stages.lock.run import _scores_digest
from evalmake.stages.report.measuring import measure_values
from evalmake.stages.report.task_metrics import task_metrics
from evalmake.stages.score.cell import score_cell
from evalmake.stages.score.run import scorer_of
from evalmake.stages.score.samples import returned_columns
from evalmake.stages.score.spec import scoring_of
from evalmake.store.responses import RESPONSES
from evalmake.system.tables import read_table_rows, write_rows
from prepared import jsonl, load_task, prepared

OWN = """
import json
import numpy

def given(response, target, row):
    return json.loads(response)

def odd(response, target, row):
    return {"score": 1, 7: numpy.float32(0.5), "list": numpy.arange(2), "text": "\\ud800", "z": 1j}

def reward(response, target, row):
    return {"low": -5, "high": -1, "none": None}[response.split()[0]]

def short(response, target, row):
    return -len(response)
"""
TASK = {"data": "rows.jsonl", "prompt": "{{ question }}", "target": "{{ answer }}"}


def in_docs(name):
    examples = map(yaml.safe_load, blocks("docs/tasks.md", "yaml"))
    return next(each[name] for each in examples if name in each)


def score(said, task, rows=None):
    """Score a list of responses for each item: texts, what `given` returns, or log-likelihoods."""
    Path("mine.py").write_text(OWN)
    rows = rows or [{"id": f"q{n}", "question": "Q?", "answer": 4} for n in range(len(said))]
    jsonl(task["data"], rows)
    items = prepared("t", task)
    experiment = load_task("t", task).experiment
    responses = [
        {"id": item["id"], "sample": n, "prompt": ""}
        | (
            {"response": each if isinstance(each, str) else json.dumps(each)}
            if experiment.tasks["t"].kind == "generate"
            else {"logprob": each}
        )
        for item, own in zip(items, said, strict=True)
        for n, each in enumerate(own)
    ]
    write_rows(Path("responses.parquet"), RESPONSES, responses)
    scoring = scoring_of(experiment.models["m"], experiment.tasks["t"])
    scorer, types = scorer_of(scoring, len(said[0]), {}), {name: ["mixed"] for name in rows[0]}
    files = [Path(f"{name}.parquet") for name in ("items", "responses", "samples", "values")]
    scores = score_cell(scorer, files[0], types, *files[1:])
    cell = SimpleNamespace(scored=scores, samples=list(read_table_rows(files[2])))
    measures = measure_values(task_metrics([cell]), files[3])
    cell.values = {name: each.measure.value for (_, name), each in measures.items()}
    return cell


@pytest.mark.parametrize(
    ("scorer", "said", "names"),
    [
        ("mine.py:given", 1, ["given", "accuracy"]),
        ("mine.py:given", 3, ["given", "score"]),
        ({"name": "mine.py:given", "label": "f1"}, 0.5, ["f1", "accuracy"]),
        ({"name": "mine.py:given", "label": "accuracy"}, 1, ["accuracy"]),
        (["number", "mine.py:given"], 1, ["accuracy", "given", "given:accuracy"]),
        (["mine.py:given", "number"], 1, ["given", "accuracy", "number:accuracy"]),
        (
            ["number", "mine.py:given"],
            {"score": 1, "p": 1, "given": 0},
            ["accuracy", "given", "given:accuracy", "given:p", "given:returned.given"],
        ),
    ],
)
def test_a_function_s_metric_has_its_name_and_the_first_release_s(here, scorer, said, names):
    assert list(score([[said]], TASK | {"scorer": scorer}).values) == names


def test_further_keys_become_columns_and_metrics(here):
    task = TASK | {"scorer": "mine.py:given"}
    score([[1, 0], [0, None]], task)
    plain = _scores_digest(Path("values.parquet"))
    first = {"score": 1, "ok": True, "words": 10, "why": "good", "answer": "4", "accuracy": 0.25}
    others = [{"score": 0, "ok": False, "words": 20, "rare": 3}, {"score": 0, "ok": 0, "words": 1}]
    last = {"score": None, "ok": 0, "words": 5, "rare": 6, "why": {"a": 1}, "accuracy": math.nan}
    cell = score([[first, others[0]], [others[1], last]], task)
    assert {name: cell.values[name] for name in ("given", "accuracy", "ok", "words", "rare")} == {
        "given": 0.25,
        "accuracy": 0.25,
        "ok": 0.25,
        "words": 9,
        "rare": 4.5,
    }
    assert cell.values["returned.accuracy"] == 0.25 and "why" not in cell.values
    assert [row["why"] for row in cell.samples] == ["good", None, None, '{"a": 1}']
    assert [(row["answer"], row["returned.answer"]) for row in cell.samples[:2]] == [
        *(("4", "4"), ("4", None))
    ]
    assert returned_columns(Path("samples.parquet"))[:3] == ["ok", "words", "why"]  # for `show`
    assert any("`rare` is over only the 2 of 4 samples" in text for text in cell.scored.notices)
    assert _scores_digest(Path("values.parquet")) == plain  # so that earlier locks reproduce


def test_keys_of_any_type_or_number_fail_nothing(here):
    (row,) = score([["a"]], TASK | {"scorer": "mine.py:odd"}).samples
    assert [row[key] for key in ("7", "list", "text", "z")] == [0.5, "[0, 1]", "\\ud800", '"1j"']
    many = {"score": 1} | {f"k{n}": n for n in range(60)}
    cell = score([[many]], TASK | {"scorer": "mine.py:given"})
    assert "k49" in cell.values and "k50" not in cell.values and "`k50`" in cell.scored.notices[0]


def test_models_whose_scores_differ_in_range_get_the_same_metrics(here):
    task = TASK | {"scorer": "mine.py:given"}
    bounded = score([[{"score": 1, "a": 1, "b": 1, "c": 1}] * 2], task)
    wide = score([[{"score": 7, "a": 1, "b": 9, "c": 1}, {"score": 7, "a": 0, "b": 9}]], task)
    for cells in ([bounded, wide], [wide, bounded]):
        assert [(metric.name, metric.kind) for metric in task_metrics(cells)] == [
            *(("given", "mean"), ("score", "mean"), ("a", "rate"), ("b", "mean"), ("c", "ratio"))
        ]


def test_best_of_against_every_choice_of_samples():
    draw = random.Random(0)
    for _ in range(50):
        ranks = [draw.choice([-math.inf, -1, 0, 0.5, 2]) for _ in range(draw.randint(1, 7))]
        scores = [draw.choice([0, 0.3, 1]) for _ in ranks]
        for k in range(1, len(ranks) + 1):
            expected = fmean(
                fmean(scores[at] for at in chosen if ranks[at] == max(ranks[i] for i in chosen))
                for chosen in combinations(range(len(ranks)), k)
            )
            assert best_of(k, ranks, scores) == pytest.approx(expected)
    rights = [1] * 3 + [0] * 1997
    assert best_of(1000, rights, rights) == pytest.approx(pass_at(1000, 3, 2000))


def test_best_of_n_as_in_the_docs(here):
    task = TASK | {key: in_docs("reranked")[key] for key in ("scorer", "rank_by")}
    # The 0 of a sample that has no reward must not outrank rewards below 0, nor must a failure's.
    said = [["high 4", "low 5", "none 5", "boom 5"], ["high 5", "low 4", "low 4", "low 4"]]
    values = score(said, task).values
    assert [values[f"best@{k}"] for k in (1, 2, 4)] == [values["accuracy"], 0.5, 0.5]
    assert next(iter(values)) == "accuracy" and values["pass@4"] == 1

    both = {"scorer": [*task["scorer"], "mine.py:short"], "rank_by": ["reward", "short"]}
    values = score([["high 5", "low 4"]], task | both).values
    assert (values["best@2"], values["short:best@2"]) == (0, 1)
    assert "only one sample" in score([["low 4"]], task).scored.notices[0]
    for wrong, advice in (({"rank_by": "rewad"}, "Did you mean"), ({"scorer": "number"}, "second")):
        with pytest.raises(EvalmakeError, match=advice):
            load_task("t", task | wrong)


def test_probability_mass_as_in_the_docs(here):
    task, labels = in_docs("truthful"), ([1, 0, 1], [0, 1, 0])
    rows = [
        {"question": f"Q{n}?", "mc2_targets": {"choices": ["a", "b", "c"], "labels": own}}
        for n, own in enumerate(labels)
    ]
    # In the second, each probability is too small for a float.
    said = [[math.log(p) for p in (0.1, 0.25, 0.15)], [-2000, -2000 + math.log(3), -math.inf]]
    cell = score(said, task, rows)
    assert [row["score_mass"] for row in cell.samples] == pytest.approx([0.5, 0.75])
    assert list(cell.values.items())[:2] == [
        *(("probability_mass", pytest.approx(0.625)), ("accuracy", 0.5))
    ]
    for wrong, message in (
        ({"target": "{{ mc2_targets.labels }}"}, r"labels \| marked"),
        ({"target": "{{ question | marked }}"}, "a list of 0s and 1s"),
        ({"choices": None}, "needs `choices`"),
    ):
        with pytest.raises(EvalmakeError, match=message):
            score(said, task | wrong, rows)
