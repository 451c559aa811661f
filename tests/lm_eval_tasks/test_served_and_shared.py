"""lm-eval's tasks on a server, through the lock, and edited in place. All is model-written."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from evalmake.errors import EvalmakeError
from evalmake.tasks.lm_eval import catalog
from evalmake.tasks.lm_eval.declaration import Building, Loading
from hosted_apis import OpenAI
from project import Project, sums
from stub_server import StubServer

pytestmark = pytest.mark.slow
BEGUN = """\
task: begun
dataset_path: lab/sums
test_split: test
training_split: test
doc_to_text: question
doc_to_target: "{{ answer }}"
gen_prefix: It is
generation_kwargs: {until: ["."]}
metric_list: [{metric: exact_match}]
"""
BUILDING = Building(None, 0, 0, True, None, None, [(False, None)])


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("served") / "project", None)
    project.write_rows("sums.jsonl", sums(4))
    (project / "begun.yaml").write_text(BEGUN)
    task = {"lm_eval": "begun.yaml", "splits": {"test": "sums.jsonl"}, "export": "messages"}
    project.config["tasks"]["begun"] = task | {"fewshot": {"n": 1, "seed": 0}}
    with OpenAI(lambda _: "8. Or 9") as chat, StubServer(lambda _: "8. Or 9") as raw:
        chatting = chat.model() | {"mode": "chat", "system": "Add."}
        project.config["models"] = {"chat": chatting, "raw": raw.model()}
        project.output = " ".join(project.run().stdout.split())
    project.sent = {"chat": [call[3]["messages"] for call in chat.calls]}
    project.sent["raw"] = [[{"role": "user", "content": call[1]}] for call in raw.calls]
    return project


@pytest.mark.parametrize("model", ["chat", "raw"])
def test_a_server_is_scored_and_its_own_prompts_are_exported(done, model):
    assert done.value(model, "begun", "exact_match") == 0.25
    lines = (done / f"results/datasets/{model}/begun.messages.jsonl").read_text().splitlines()
    assert len(lines) == len(done.sent[model]) == 4
    assert all(json.loads(line)["messages"][:-1] in done.sent[model] for line in lines)


def test_a_reply_that_a_server_may_not_go_on_from_is_noted(done):
    assert "chat on begun: the task begins the model's reply" in done.output
    assert "raw on begun: the task begins" not in done.output


@pytest.mark.reference
def test_the_lock_gives_the_same_in_another_folder(done, tmp_path):
    other = Project(tmp_path / "other", None)
    other.config = None
    shutil.copy(done / "results/lock.yaml", other / "config.yaml")
    shutil.copytree(done / ".evalmake/store", other / ".evalmake/store")
    for name in ("begun.yaml", "sums.jsonl"):
        shutil.copy(done / name, other / name)
    assert "This run reproduces its lock" in other.run().stdout
    assert other.table() == done.table()


def prepared(named, building=BUILDING):
    from evalmake.tasks.lm_eval.items import prepare

    Path("rows.jsonl").write_text(json.dumps({"question": "1 + 1?", "answer": "#### 2"}))
    loading = Loading(named, "", {}, {"test": {"file": "rows.jsonl"}}, {}, False)
    settings = {"loading": asdict(loading), "building": asdict(building)}
    return prepare(settings, None, Path("items.parquet"))


def test_too_few_samples_for_a_filter_are_refused_before_any_is_made(here):
    with pytest.raises(EvalmakeError, match=r"take 8 samples of each item.*`sampling.n` is 4"):
        prepared("gsm8k_cot_self_consistency", replace(BUILDING, repeats=4))


def test_so_are_too_few_that_a_models_own_sampling_asks_for(project):
    project.write_rows("rows.jsonl", [{"question": "1 + 1?", "answer": "#### 2"}])
    project.add_model("m", sampling={"n": 4})
    task = {"lm_eval": "gsm8k_cot_self_consistency", "splits": {"test": "rows.jsonl"}}
    project.config["tasks"]["votes"] = task
    run = project.run(fails=True)
    assert "take 8 samples of each item, and `sampling.n` is 4" in run.output
    assert not project.attempts()


def test_lm_evals_own_files_are_watched(here):
    watched = {file.name for file in prepared("gsm8k_cot_self_consistency").watched}
    assert watched >= {"gsm8k-cot-self-consistency.yaml", "gsm8k-cot.yaml"}


def test_a_task_that_is_added_to_a_checkout_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(catalog, "tasks_folder", lambda: tmp_path / "tasks")
    (family := tmp_path / "tasks/family").mkdir(parents=True)
    for name in ("first", "second"):
        (family / f"{name}.yaml").write_text(f"task: {name}\n")
        assert name in catalog.catalog.__wrapped__()
