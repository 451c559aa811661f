"""A part of a config, chosen by flags or by a model's own `tasks`."""

from argparse import ArgumentParser
from pathlib import Path

import pytest
import yaml

from evalmake.cli.selection import add_selection_arguments, launch_of
from evalmake.config.loading import load_config
from evalmake.errors import ConfigError
from evalmake.stages.prepare.spec import examples_on_hub
from project import sums_task


@pytest.fixture(autouse=True)
def config(here):
    values = {
        "baseline": "base",
        "models": {
            "base": {"path": "lab/base", "revision": "v1", "tasks": ["sums"]},
            "Qwen2.5": "lab/qwen",
            "sft": {"path": "runs/checkpoint-*", "base": "base", "dtype": "float16"},
            "elsewhere": {"responses": "answers/{task}.jsonl", "tasks": "gsm8k"},
        },
        "tasks": {"sums": sums_task(limit=7), "gsm8k": {"fewshot": 2}},
        "report": {"labels": {"base": "Base", "gsm8k": "GSM8K"}},
    }
    for folder in ("config", "answers"):
        Path(folder).mkdir()
    Path("config/config.yaml").write_text(yaml.safe_dump(values, sort_keys=False))
    Path("questions.yaml").write_text(yaml.safe_dump(sums_task()))
    Path("sums.jsonl").touch()
    Path("answers/gsm8k.jsonl").touch()


def launch(words):
    parser = ArgumentParser()
    add_selection_arguments(parser)
    return launch_of(parser.parse_args(words.split()))


def experiment(words):
    return load_config(launch(words).files).experiment


def test_with_no_flag_it_is_the_config_and_its_results():
    whole = launch("")
    assert (whole.files, whole.layout.results) == ([Path("config/config.yaml")], Path("results"))


def test_each_question_has_a_folder_of_its_own_outside_the_results():
    asked = ["--limit 3", "--limit 4", "--task sums", "--set seed=1", "--model sft"]
    folders = [launch(words).layout.results for words in asked]
    assert len(set(folders)) == 5 and {f.parent for f in folders} == {Path("results-adhoc")}
    assert experiment("--limit 3").pathvars == {"results": str(folders[0])}
    assert launch("--limit 3 --output mine").layout.results == Path("mine")


def test_a_selection_keeps_its_settings_and_needs_nothing_of_the_rest():
    Path("answers/gsm8k.jsonl").unlink()
    found = experiment("--model sft@checkpoint-10 --task sums")
    ((name, sft),) = found.models.items()
    assert (name, sft.dtype, sft.base, sft.base_revision) == ("sft", "float16", "lab/base", "v1")
    assert {name: task.limit for name, task in found.tasks.items()} == {"sums": 7}
    assert (found.baseline, found.report.labels) == (None, {})


def test_a_row_and_a_column_of_the_papers_table_can_be_named():
    seed = {"group": "lr1e-5", "select": "sums"}
    models = {f"s{n}": seed | {"path": f"runs/{n}/checkpoint-*"} for n in (1, 2)}
    more = {"models": models, "tasks": {"other": sums_task()}}
    more["report"] = {"averages": {"mean": ["sums", "other"]}}
    Path("more.yaml").write_text(yaml.safe_dump(more))
    files = "--configfile config/config.yaml more.yaml"
    whole = experiment(f"{files} --model lr1e-5 --task mean")
    assert (list(whole.models), list(whole.tasks)) == (["s1", "s2"], ["sums", "other"])
    assert whole.models["s1"].select and list(whole.report.averages) == ["mean"]
    # One checkpoint must not pass for its run's best.
    assert not experiment(f"{files} --model s1@checkpoint-10").models["s1"].select


def test_a_task_drops_the_models_that_skip_it():
    assert list(experiment("--task gsm8k").models) == ["Qwen2.5", "sft", "elsewhere"]
    chosen = load_config([Path("config/config.yaml")], {"tasks": ["gsm8k"]})
    assert "base" not in chosen.experiment.models


def test_models_and_tasks_that_the_config_lacks_get_names():
    models = (
        "--model org/Smol-1.7B --model a/step-1 --model b/step-1 --model out/ckpt-* --model x/sft"
    )
    found = experiment(f"{models} --task questions.yaml --task piqa --limit 2")
    assert list(found.models) == ["Smol-1.7B", "step-1", "b_step-1", "out", "x_sft"]
    assert {name: task.limit for name, task in found.tasks.items()} == {"piqa": 2, "questions": 2}


def test_a_task_file_takes_nothing_from_an_entry_of_its_name():
    Path("sums.yaml").write_text(yaml.safe_dump(sums_task(prompt="Mine")))
    task = experiment("--task sums.yaml").tasks["sums"]
    assert (task.prompt, task.limit) == ("Mine", None)


def test_set_changes_one_key_and_no_other():
    found = experiment(
        "--set models.Qwen2.5.dtype=bf16 --set tasks.gsm8k.data.split=train --set salt=007 "
        "--set tasks.*.sampling.stop=[a,b]"
    )
    qwen, gsm8k = found.models["Qwen2.5"], found.tasks["gsm8k"]
    assert (qwen.path, qwen.dtype, found.salt) == ("lab/qwen", "bfloat16", "007")
    assert (gsm8k.data.hub, gsm8k.data.split, gsm8k.fewshot.n) == ("openai/gsm8k", "train", 2)
    assert [list(task.sampling.stop) for task in found.tasks.values()] == [["a", "b"]] * 2
    assert found.tasks["sums"].sampling.max_tokens == 8


def test_setting_one_task_of_a_list_keeps_the_others():
    Path("list.yaml").write_text("models: {m: lab/m}\ntasks: [piqa, boolq]")
    found = experiment("--configfile list.yaml --set tasks.piqa.limit=3")
    assert {name: task.limit for name, task in found.tasks.items()} == {"piqa": 3, "boolq": None}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--model bsae", "Did you mean 'base'"),
        ("--task gsm8", "^tasks.gsm8: .*Did you mean 'gsm8k'"),
        ("--task nowhere.yaml", "nowhere.yaml: cannot be read"),
        ("--model base --task gsm8k", "nothing to run"),
        ("--set tasks.sums.limt=3", "^tasks.sums.limt: unknown key"),
        ("--set models.sfft.dtype=bf16", "Did you mean 'sft'"),
        ("--set models.sft.tasks=[summs]", "Did you mean 'sums'"),
        ("--set seed", "KEY=VALUE"),
        ("--limit 0", "limit"),
        ("--limit 3 --output results", "for the whole config"),
        ("--output answers", "not a run's results"),
    ],
)
def test_mistakes(words, said):
    with pytest.raises(ConfigError, match=said):
        launch(words)


def test_without_a_config_it_needs_a_model_and_a_task():
    Path("config/config.yaml").unlink()
    with pytest.raises(ConfigError, match="both a model and a task"):
        launch("--model lab/m")


def test_local_rows_for_a_built_in_say_that_its_examples_are_still_on_the_hub():
    local = "--set tasks.gsm8k.data=sums.jsonl"
    assert "`fewshot.data` is still on the Hub" in examples_on_hub(launch(local).config, "gsm8k")
    for words in ("", f"{local} --set tasks.gsm8k.fewshot=0"):
        assert not examples_on_hub(launch(words).config, "gsm8k")
