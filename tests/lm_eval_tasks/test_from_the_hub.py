"""lm-eval's tasks from download to export. The rows are model-written."""

import shutil

import pytest
import yaml

from archives import unpack_archive
from loopback_hub import LoopbackHub, dataset_files
from project import Project, sums

pytestmark = pytest.mark.slow
GPQA = "gpqa_diamond_zeroshot"  # It shuffles its choices with Python's global generator.
REQUESTS = 12 * 4 + 3 * 2 + 2
OWN = """\
task: own
dataset_path: json
dataset_kwargs: {data_files: {test: own/rows.jsonl}}
test_split: test
doc_to_text: question
doc_to_target: id
repeats: 2
generation_kwargs: {until: ["?"], max_gen_toks: 4, do_sample: true, temperature: 1.0}
process_results: !function marks.marks
metric_list: [{metric: mark, aggregation: mean, higher_is_better: true}]
"""


def questions(count):
    wrong = {f"Incorrect Answer {n}": f"no {n}" for n in (1, 2, 3)}
    rows = [{"Question": row["question"], "Correct Answer": "yes"} | wrong for row in sums(count)]
    return dataset_files({"gpqa_diamond": {"train": rows}})


def write_marks(project, mark):
    (project / "own/marks.py").write_text(f"def marks(doc, said):\n    return {{'mark': {mark}}}\n")


@pytest.mark.reference
def test_it_is_pinned_built_once_and_exported(project, tiny, tmp_path):
    project.write_rows("own/rows.jsonl", sums(3))
    (project / "own/own.yaml").write_text(OWN)
    write_marks(project, 0.25)
    project.add_model("a")
    project.write_rows("goals.jsonl", [{"goal": "Dry it", "sol1": "a", "sol2": "b", "label": 1}])
    project.config["tasks"] = {
        GPQA: {"lm_eval": GPQA},
        "own": {"lm_eval": "own/own.yaml"},
        "piqa": {"lm_eval": "piqa", "splits": {"validation": "goals.jsonl"}},
    }
    with LoopbackHub(tmp_path / "hub") as hub:
        project.env |= hub.env
        commit = hub.commit("dataset", "Idavidrein/gpqa", questions(12))
        assert project.run().generated == REQUESTS
        first = project.samples("a", GPQA)
        for row in first:  # It is scored by the order that it was shown in.
            assert f"{row['target']} yes" in row["prompt"]
        assert len({row["target"] for row in first}) > 2
        assert len(set(project.responses("a", "own").values())) > 3
        assert project.value("a", "own", "mark") == 0.25

        # The Hub moves on, the scoring code is edited, an adapter is added, and items are lost.
        hub.commit("dataset", "Idavidrein/gpqa", questions(5))
        write_marks(project, 0.75)
        project.add_model("tuned", "lora1", base="a")
        (project / f"results/work/prepare/{GPQA}.parquet").unlink()
        again = project.run()
        assert (again.generated, again.redone["prepare"]) == (REQUESTS, 2)  # Not piqa.
        assert project.samples("a", GPQA) == first
        assert project.value("a", "own", "mark") == 0.75

    lock = (project / "results/lock.yaml").read_text()
    assert yaml.safe_load(lock)["tasks"][GPQA]["revisions"] == {"Idavidrein/gpqa": commit}
    assert yaml.safe_load(lock)["lock"]["tasks"][GPQA]["lm-eval"] == "0.4.13"
    shown = project.evalmake("show", "a", GPQA, "--id", "0", "--configfile", "config.yaml")
    assert "acc_norm" in shown.stdout
    project.evalmake("export", str(tmp_path / "paper.tar.gz"), "--configfile", "config.yaml")
    expected = project.table()
    shutil.rmtree(project.folder)
    unpack_archive(tmp_path / "paper.tar.gz", tmp_path / "reviewer")
    reviewer = Project(tmp_path / "reviewer", tiny)
    reviewer.config = None
    reviewer.env |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-cache")}
    run = reviewer.call([reviewer.python, "-m", "snakemake", "--cores", "2"])
    assert "This run reproduces its lock" in run.stdout and reviewer.table() == expected
