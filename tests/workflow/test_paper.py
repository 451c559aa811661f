"""A sweep and an ablation of real models, from the plan to the tables, and again from the lock."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

from evalmake import load_results
from evalmake.config.loading import load_config
from evalmake.data.pins import Pins
from evalmake.pipeline.run import Run
from evalmake.system.layout import Layout
from project import Project, sums, sums_task

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("paper")]
# Each checkpoint's weights, and the step in its trainer_state.json.
CHECKPOINTS = {"checkpoint-20": ("a", 20), "checkpoint-final": ("b", 130)}


@pytest.fixture(scope="module")
def paper(tmp_path_factory, tiny):
    project = Project(tmp_path_factory.mktemp("paper"), tiny)
    project.write_rows("sums.jsonl", sums(6))
    project.write_rows("dev.jsonl", sums(4, start=4))
    for name, (source, step) in CHECKPOINTS.items():
        folder = shutil.copytree(tiny / source, project / "runs/seed1" / name)
        (folder / "trainer_state.json").write_text(json.dumps({"global_step": step}))
    sweep = {"path": "runs/seed*/checkpoint-*", "engine": "transformers", "select": "dev"}
    project.add_model("warm", "a", sampling={"temperature": 0.5}, tasks=["sums"])
    project.config["models"]["sft"] = sweep
    variants = {"plain": {}, "short": {"prompt": "{{ question }}"}}
    project.config["tasks"] = {
        "dev": sums_task(data="dev.jsonl"),
        "sums": sums_task(variants=variants, grid={"sampling.temperature": [0, 0.9]}),
    }
    project.config |= {"baseline": "sft", "report": {"rows": "selected"}}
    project.outcome = project.run()
    return project


def test_the_size_of_the_grid_is_said_before_anything_is_generated(paper):
    # Two checkpoints answer 4 variants of 6 items. The third model's own temperature leaves it 2.
    size = "sums: 4 variant(s) for 3 model(s) make 60 requests, of which 60 are not in the store"
    assert size in paper.outcome.output
    assert "ask exactly the same of warm" in paper.outcome.stdout


def test_a_column_whose_rows_differ_has_a_footnote_and_the_appendix_has_each_protocol(paper):
    note = "Rows differ in sampling (temperature=0.5 for warm; greedy for sft)."
    for name in ("tables/results.md", "tables/results.tex"):
        assert note in (paper / "results" / name).read_text()
    rows = [row for row in paper.table("tables/protocol.csv") if row["Task"].endswith("=0.9)")]
    found = [(row["Models"], row["Sampling"], row["Token limit"]) for row in rows]
    assert found == [("warm", "temperature=0.5", "8"), ("sft", "temperature=0.9", "8")] * 2
    protocol = load_results(paper / "results").protocol
    assert set(protocol[protocol.model == "warm"].sampling) == {"temperature=0.5"}


def test_the_final_checkpoint_is_on_the_curve_at_the_trainers_step(paper):
    assert "sft@seed1 at 130:" in (paper / "results/figures/steps-dev-accuracy.svg").read_text()
    for kind in ("variants", "differences"):
        assert (paper / f"results/figures/{kind}-sums-accuracy.pdf").read_bytes()[:4] == b"%PDF"
    assert "2 of its 6 items overlap dev" in paper.outcome.stdout


def test_the_final_checkpoint_keeps_its_step_when_deleted_and_in_an_export(paper, tmp_path):
    paper.evalmake("export", "--configfile", "config.yaml")
    copy = paper.copy(tmp_path / "copy")
    shutil.rmtree(copy / "runs/seed1/checkpoint-final")
    for folder, config in ((paper / "export", "config/config.yaml"), (copy.folder, "config.yaml")):
        with chdir(folder):
            run = Run(load_config([Path(config)]), Layout(Path("results")), Pins())
        assert run.step("report").spec.outline.steps == {"sft@seed1-checkpoint-final": 130}


def test_the_lock_gives_the_same_tables_and_a_config_without_variants_leaves_none(paper):
    def tables():
        files = [*paper.folder.glob("results/tables/*"), paper / "results/ablations.csv"]
        return {file.name: file.read_text() for file in files}

    before = tables()
    assert len(paper.table("ablations.csv")) == 4 * 3 and "sensitivity.tex" in before
    paper.config = yaml.safe_load((paper / "results/lock.yaml").read_text())
    paper.config["report"]["figures"] = False
    outcome = paper.run()
    assert "reproduces its lock" in outcome.stdout and outcome.redone["report"]
    assert tables() == before
    paper.run("--config", "tasks=[dev]")
    assert not paper.table("ablations.csv") and "sensitivity.tex" not in tables()
