"""The commands of docs/recipes.md, as they are written there."""

import shlex
import shutil

import pytest
import yaml

import evalmake
from doc_examples import blocks
from project import Project, sums

pytestmark = pytest.mark.slow
PAGE = "docs/recipes.md"
TASK, QUICK, SKIPPING = blocks(PAGE, "yaml")
ONE_MODEL, ONE_CELL, OVERLAID = blocks(PAGE, "sh")


def typed(project, line):
    return project.evalmake(*shlex.split(line)[1:])


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first(tmp_path_factory, tiny):
    """A folder with no config. A tiny model lies where the Hub's id is looked for first."""
    project = Project(tmp_path_factory.mktemp("recipes"), tiny)
    project.config = None
    shutil.copytree(tiny / "a", project / "HuggingFaceTB/SmolLM2-135M")
    rows = "".join(f"{row['question']},{row['answer']}\n" for row in sums(24))
    (project / "questions.csv").write_text(f"question,answer\n{rows}")
    (project / "questions.yaml").write_text(TASK)
    return project, typed(project, ONE_MODEL)


@pytest.fixture(scope="module")
def paper(first, tiny):
    """The same folder, with a config that has been run. Its base model skips a chat task."""
    project, _ = first
    for step, source in ((10, "b"), (20, "c")):
        shutil.copytree(tiny / source, project / f"runs/checkpoint-{step}")
    base = yaml.safe_load(SKIPPING)["models"]["base"]
    (project / "HuggingFaceTB/SmolLM2-135M/chat_template.jinja").unlink()
    config = {
        "baseline": "base",
        "models": {
            "base": base | {"path": "HuggingFaceTB/SmolLM2-135M", "tasks": ["questions"]},
            "sft": "runs/checkpoint-*",
        },
        "tasks": {
            "questions": {"extends": "questions.yaml"},
            "chat": {"extends": "questions.yaml", "mode": "chat", "limit": 2},
        },
        "report": {"figures": False},
    }
    (project / "config").mkdir()
    (project / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    assert project.evalmake("run").generated == 4 + 2 * (24 + 2)
    return project


def test_one_model_in_one_command(first):
    project, outcome = first
    (folder,) = project.folder.glob("results-adhoc/SmolLM2-135M-questions-*")
    (row,) = evalmake.load_results(folder).summary.itertuples()
    assert (outcome.generated, row.model, row.task, row.n) == (20, "SmolLM2-135M", "questions", 20)
    assert "95% interval" in outcome.stdout and folder.name in outcome.stderr


def test_a_model_that_skips_a_task(paper):
    assert {row["task"] for row in paper.table() if row["model"] == "base"} == {"questions"}
    assert "not run" in (paper / "results/tables/results.md").read_text()


def test_one_cell_of_a_paper_again(paper):
    before = files_in(paper / "results")
    again, changed = (typed(paper, line) for line in ONE_CELL.splitlines())
    assert (again.generated, changed.generated) == (0, 24)
    (folder,) = paper.folder.glob("results-adhoc/sft_checkpoint-20-questions-*")
    samples = evalmake.load_results(folder).samples()
    assert list(samples.response) == list(
        paper.responses("sft@checkpoint-20", "questions").values()
    )
    assert set(evalmake.load_results(paper / "short").samples().output_tokens) <= {1, 2, 3, 4}
    assert files_in(paper / "results") == before
    exporting = ONE_CELL.splitlines()[0].replace(" run ", " export ")
    assert "24 records" in typed(paper, exporting).stdout


def test_several_config_files(paper):
    (paper / "quick.yaml").write_text(QUICK)
    planned = typed(paper, OVERLAID.replace(" run ", " plan --json "))
    cells = yaml.safe_load(planned.stdout)["cells"]
    assert {cell["task"]: cell["cached"] for cell in cells} == {"questions": 5, "chat": 2}
    assert (paper / "results-quick/work").is_dir()
