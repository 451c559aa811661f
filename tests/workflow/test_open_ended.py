"""pfgen, code, sampled datasets and a user's own functions, through the whole flow."""

import json
import lzma

import pytest

import pfgen_data
from project import sums, sums_task

pytestmark = pytest.mark.slow


def test_pfgen_adds_trials_and_writes_a_submission(project):
    pfgen_data.unpack(project.folder)
    project.add_model("a")
    task = {"data": "references/questions.jsonl", "references": "references", "fewshot": {"n": 1}}
    project.config["tasks"]["pfgen"] = task | {"sampling": {"n": 1, "max_tokens": 4}}
    assert project.run().generated == 50
    project.config["tasks"]["pfgen"]["sampling"]["n"] = 2
    assert project.run().generated == 50
    metrics = [row["metric"] for row in project.table()]
    assert metrics[:4] == ["pfgen", "fluency", "truthfulness", "helpfulness"]
    first, second = project.samples("a", "pfgen")[:2]
    assert first["id"] == second["id"] == "Q01" and first["prompt"] != second["prompt"]
    folder = project / "results/pfgen/a/pfgen"
    config = json.loads((folder / "config.json").read_text())
    assert (config["mode"], config["num_examples"], config["top_p"]) == ("completion", 1, 0.98)
    assert lzma.decompress((folder / "trials.jsonl.xz").read_bytes()).count(b"\n") == 100
    (project / "references/Q07.json").write_text("{}")
    assert "fingerprint" in project.run(fails=True).stdout and not list(folder.glob("*"))


def test_code_is_scored_and_exported_as_datasets(project):
    row = {"task_id": "t", "prompt": "def add(a, b):\n", "entry_point": "add"}
    project.write_rows("code.jsonl", [row | {"test": "def check(f):\n    assert f(1, 2) == 3"}])
    project.add_answers("m", "humaneval", {"t": ["    return a + b", "    return a - b"]})
    task = project.config["tasks"]["humaneval"] = {
        "data": "code.jsonl",
        "export": ["correct", "pairs"],
    }
    assert "allow_code_execution" in project.run(fails=True).stderr
    project.config["allow_code_execution"] = True
    project.run()
    assert [project.value("m", "humaneval", f"pass@{k}") for k in (1, 2)] == [0.5, 1]
    pairs = project / "results/datasets/m/humaneval.pairs.jsonl"
    assert json.loads(pairs.read_text())["rejected"] == [
        {"role": "assistant", "content": "    return a - b"}
    ]
    task["export"] = "messages"
    assert project.run().jobs["score"] == 0
    assert [path.name for path in pairs.parent.iterdir()] == ["humaneval.messages.jsonl"]


def test_editing_a_users_function_scores_again(project):
    project.write_rows("sums.jsonl", sums(4))
    project.add_answers("m", "sums", {"q0": "a", "q2": "bb"})
    code = "def even(row):\n    return row if row['id'] in 'q0 q2' else None\n"
    scorer = "def long(response, target, row):\n    return len(response) > {}\n"
    project.config["tasks"]["sums"] = sums_task(transform="rows.py:even", scorer="own.py:long")
    (project / "rows.py").write_text(code)
    for least, accuracy in ((1, 0.5), (0, 1)):
        (project / "own.py").write_text(scorer.format(least))
        project.run()
        assert project.value("m", "sums") == project.value("m", "sums", "long") == accuracy


def test_a_responses_file_with_missing_extra_or_repeated_ids_says_which(project):
    project.write_rows("sums.jsonl", sums(3))
    project.config["tasks"]["sums"] = sums_task()
    for name, ids in {"missing": "01", "extra": "0129", "repeated": "0112"}.items():
        project.add_answers(name, "sums", {})
        project.write_rows(
            f"answers/{name}/sums.jsonl", [{"id": f"q{n}", "response": "1"} for n in ids]
        )
    lines = project.run(fails=True).stdout.splitlines()
    for name, culprit in (("missing", "q2"), ("extra", "q9"), ("repeated", "q1")):
        assert any(line.strip().startswith(f"{name} on sums") and culprit in line for line in lines)


def test_dummy_weights_truncation_logprobs_and_moved_results(project):
    project.write_rows("my data/sums (1).jsonl", sums(3))
    project.add_model("モデル a&b", dummy_weights=True)
    (project / "models/モデル a&b/model.safetensors").unlink()
    project.config["pathvars"] = {"results": "my results"}
    sampling = {"max_tokens": 3, "logprobs": 4}
    project.config["tasks"]["100% (sums)"] = sums_task(
        data="my data/sums (1).jsonl", sampling=sampling, truncate="left", max_prompt_tokens=5
    )
    printed = project.run().stdout
    assert not (project / "results").exists()
    assert "entropy_mass" in (project / "my results/summary.csv").read_text()
    assert "3 of 3 samples had their prompt cut" in printed and "random" in printed
