"""A model's code stays in the sandbox, and what cannot run says why. All is model-written."""

import shutil
from dataclasses import asdict

import pytest

from loopback_hub import LoopbackHub
from needs import need
from project import Project, sums

pytestmark = pytest.mark.slow
ASKS = "dataset_path: lab/sums\ntest_split: test\ndoc_to_text: question\ndoc_to_target: id\n"
SCORES = "process_results: !function {}\nmetric_list: [{{metric: right, aggregation: mean}}]\n"
FILES = {
    "evaluates.yaml": f"task: evaluates\n{ASKS}{SCORES.format('evaluates.marks')}",
    "evaluates.py": "def marks(doc, said):\n    return {'right': eval(said[0]) == doc['answer']}\n",
    "package.yaml": f"task: package\n{ASKS}{SCORES.format('package.marks')}",
    "package.py": "def marks(doc, said):\n    import not_installed_anywhere\n",
    "shell.yaml": f"task: shell\nunsafe_code: true\n{ASKS}{SCORES.format('shell.marks')}",
    "shell.py": "import subprocess\ndef marks(doc, said):\n    subprocess.run(said[0])\n",
    "exits.yaml": f"task: exits\n{ASKS}{SCORES.format('exits.marks')}",
    "exits.py": "raise SystemExit('Install Prolog')\n",
    "typo.YAML": f"task: typo\n{ASKS}doc_to_choice: '{{{{ questoin }}}}'\n",
    "script.yaml": f"task: script\n{ASKS}",
}
REFUSED = {
    "package": "needs a package that is not installed: No module named 'not_installed_anywhere'",
    "shell": "it starts other programs, by `subprocess`",
    "exits": "ended the program: Install Prolog",
    "typo": "failed in `doc_to_choice`: UndefinedError: 'questoin' is undefined",
    "script": "the dataset lab/sums is a script",
    "gsm8k": "reads the split 'train'",
}


@pytest.fixture(scope="module")
def done(tmp_path_factory, tiny):
    need(shutil.which("bwrap"), "bubblewrap")
    project = Project(tmp_path_factory.mktemp("code") / "project", tiny)
    for name, text in FILES.items():
        (project / name).write_text(text)
    project.write_rows("sums.jsonl", sums(3))
    project.write_rows("gsm8k.jsonl", [row | {"answer": "#### 1"} for row in sums(3)])
    test = "def check(f):\n    assert f(2) == 4"
    problem = {"prompt": "def double(x):\n", "test": test, "entry_point": "double"}
    project.write_rows("problems.jsonl", [problem] * 4)
    writes = f"open({str(project / 'escaped')!r}, 'w')"
    bodies = ["    return 2 * x", "    return x", f"    {writes}\n    return 4", "    exit(0)"]
    project.add_answers("m", "humaneval", dict(zip("0123", bodies, strict=True)))
    project.add_answers("m", "evaluates", {"0": "<think>1</think> 0 + 0", "1": "7", "2": writes})
    project.write_rows("calls.jsonl", [{"code": "f = abs", "input": "-2", "output": "2"}] * 2)
    project.add_answers("m", "crux", {"0": ["2", "3"], "1": ["2", f"2 and {writes}"]})
    for name in REFUSED:
        project.add_answers("m", name, dict.fromkeys("012", "1"))
    own = {"splits": {"test": "sums.jsonl"}}
    project.config["allow_code_execution"] = True
    project.config["tasks"] = {
        "humaneval": {"lm_eval": "humaneval", "splits": {"test": "problems.jsonl"}},
        **{name: {"lm_eval": f"{name}.yaml"} | own for name in ("evaluates", "package", "shell")},
        "crux": {"lm_eval": "cruxeval_output", "splits": {"test": "calls.jsonl"}},
        "typo": {"lm_eval": "typo.YAML"} | own,
        "exits": {"lm_eval": "exits.yaml"} | own,
        "script": {"lm_eval": "script.yaml"},
        "gsm8k": {"lm_eval": "gsm8k", "splits": {"test": "gsm8k.jsonl"}},
    }
    with LoopbackHub(project / "hub") as hub:
        project.env |= hub.env
        hub.commit("dataset", "lab/sums", {"sums.py": b"", "README.md": b""})
        project.output = project.run(fails=True).output
    return project


def test_a_models_code_is_judged_and_reaches_no_file(done):
    assert [row["score"] for row in done.samples("m", "humaneval")] == [1, 0, 0, 0]
    assert done.value("m", "humaneval", "pass@1,create_test") == 0.25
    outcomes = [row["outcome"] for row in done.samples("m", "evaluates")]
    assert outcomes == ["correct", "wrong", "grader_failed"]
    assert done.value("m", "evaluates", "right") == pytest.approx(1 / 3)
    assert [row["score"] for row in done.samples("m", "crux")] == [1, 0, 1, 0]
    assert not (done / "escaped").exists()


@pytest.mark.parametrize("task", REFUSED)
def test_what_cannot_run_fails_before_it_has_items(done, task):
    assert REFUSED[task] in " ".join(done.output.split())
    assert not (done / f"results/work/prepare/{task}.parquet").exists()


def test_own_code_that_evaluates_an_answer_needs_consent(done, monkeypatch):
    from evalmake.errors import EvalmakeError
    from evalmake.tasks.lm_eval.declaration import Loading
    from evalmake.tasks.lm_eval.items import download

    monkeypatch.chdir(done.folder)
    splits = {"test": {"file": "sums.jsonl"}}
    loading = Loading("evaluates.yaml", "", {}, splits, {}, allow_code_execution=False)
    with pytest.raises(EvalmakeError, match="allow_code_execution: true"):
        download(asdict(loading), None)
