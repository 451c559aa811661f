"""lm-eval's tasks on public data: beside lm-eval itself, and against a published figure."""

import json
import tarfile
from statistics import fmean

import pytest

from evalmake.tasks.lm_eval.loading import seed_generators
from lm_eval_peer import assert_same, load_peer, peer_results, write_punkt
from project import Project
from public_data import public_file, public_rows

pytestmark = [pytest.mark.slow, pytest.mark.reference]
SHORT = {"sampling": {"max_tokens": 12}}


def split(name, *others):
    """The rows to ask, and as `others` the rows to draw examples from."""
    rows = public_rows(f"{name}.jsonl.xz")
    return {name.partition("/")[2]: rows[:40]} | dict.fromkeys(others, rows[-40:])


def public_splits():
    arc = split("arc_easy/validation", "train")
    hard = split("arc_challenge/validation", "train")
    gsm8k = split("gsm8k/test") | {"train": public_rows("gsm8k/train_first_500.jsonl.xz")[:40]}
    boolq = split("boolq/validation", "train")
    passages = [row["text"] for row in public_rows("lambada/test.jsonl.xz")]
    pages = [{"page": "\n".join(passages[n : n + 1 + 2 * n])} for n in range(6)]
    with tarfile.open(public_file("bbh/bbh.tar.xz")) as archive:
        bbh = [
            row | {"subset": name[4:-5]}
            for name in archive.getnames()
            if name.endswith(".json")
            for row in json.load(archive.extractfile(name))["examples"][:4]
        ]
    mmlu = {name: public_rows(f"mmlu/{name}.jsonl.xz") for name in ("test", "dev")}
    return {
        "gsm8k": gsm8k,
        "gsm8k_cot_self_consistency": gsm8k,
        "arc_easy": arc | {"test": arc["validation"]},
        "arc_challenge": hard | {"test": hard["validation"]},
        "mmlu": mmlu | {"test": mmlu["test"][::50]},
        "piqa": split("piqa/validation", "train"),
        "winogrande": split("winogrande/validation", "train"),
        "boolq": {k: [r | {"label": int(r["answer"])} for r in rows] for k, rows in boolq.items()},
        "copa": split("copa/validation", "train"),
        "openbookqa": (book := split("openbookqa/validation", "train"))
        | {"test": book["validation"]},
        "lambada_openai": split("lambada/test"),
        "wikitext": dict.fromkeys(("test", "train", "validation"), pages),
        "bbh_cot_fewshot": {"test": bbh},
        "ifeval": {"train": public_rows("ifeval/prompts.jsonl.xz")[:40]},
        "humaneval": split("humaneval/test"),
    }


# The folder of lm-eval's that has each task, and the settings that keep it short.
TASKS = {
    "gsm8k": ("gsm8k", SHORT),
    "gsm8k_cot_self_consistency": (
        "gsm8k",
        {"limit": 1, "sampling": {"max_tokens": 6, "temperature": 0}},
    ),
    "arc_easy": ("arc", {}),
    "arc_challenge": ("arc", {}),
    "mmlu": ("mmlu/default", {"limit": 1}),
    "piqa": ("piqa", {}),
    "winogrande": ("winogrande", {}),
    "boolq": ("super_glue/boolq", {}),
    "copa": ("super_glue/copa", {}),
    "openbookqa": ("openbookqa", {}),
    "lambada_openai": ("lambada", {}),
    "wikitext": ("wikitext", {}),
    "bbh_cot_fewshot": ("bbh/cot_fewshot", SHORT | {"limit": 1}),
    "ifeval": ("ifeval", SHORT),
    "humaneval": ("humaneval", SHORT | {"limit": 4}),
}
FORMS = {"raw": {"fewshot": 0}, "few": {"fewshot": 2}, "chat": {"fewshot": 2, "mode": "chat"}}


@pytest.fixture(scope="module")
def done(tmp_path_factory, tiny):
    project = Project(tmp_path_factory.mktemp("public") / "project", tiny)
    project.env |= {"NLTK_DATA": write_punkt(project / "nltk"), "HF_HUB_OFFLINE": "1"}
    project.add_model("m", dtype="float32")
    project.config["allow_code_execution"] = True
    for name, splits in public_splits().items():
        for key, rows in splits.items():
            project.write_rows(f"{name}/{key}.jsonl", rows)
        task = {"lm_eval": name, "splits": {k: f"{name}/{k}.jsonl" for k in splits}, "limit": 8}
        for form, settings in FORMS.items():
            project.config["tasks"][f"{name}-{form}"] = task | TASKS[name][1] | settings
    project.run()
    return project


@pytest.fixture(autouse=True)
def sentence_splitter(tmp_path, monkeypatch):
    """Without one, lm-eval's IFEval would go to download it."""
    monkeypatch.setattr("nltk.data.path", [write_punkt(tmp_path / "nltk")])


@pytest.fixture(scope="module")
def peer(tiny):
    return load_peer(tiny / "a")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", TASKS)
def test_every_prompt_response_and_figure_is_lm_evals(done, peer, name, form):
    task = done.config["tasks"][f"{name}-{form}"]
    theirs = peer_results(peer, task, [TASKS[name][0]], done.folder, chat=form == "chat")
    figures = assert_same(done, "m", f"{name}-{form}", theirs)
    print(f"{figures} figures")
    assert figures


def test_real_answers_score_as_in_lm_eval(project):
    """A tiny model passes no test and follows few instructions, so good answers are scored too."""
    from lm_eval.tasks.ifeval.utils import process_results

    project.env |= {"NLTK_DATA": write_punkt(project / "nltk"), "HF_HUB_OFFLINE": "1"}
    solutions = [row["canonical_solution"] for row in public_rows("humaneval/test.jsonl.xz")]
    prompts = public_rows("ifeval/prompts.jsonl.xz")[:100]
    said = [row["response"] for row in public_rows("ifeval/gpt4_responses.jsonl.xz")[:100]]
    project.write_rows("prompts.jsonl", prompts)
    project.add_answers("m", "humaneval", dict(enumerate(solutions)))
    project.add_answers("m", "ifeval", dict(enumerate(said)))
    problems = {"test": str(public_file("humaneval/test.jsonl.xz"))}
    project.config["allow_code_execution"] = True
    project.config["tasks"] = {
        "humaneval": {"lm_eval": "humaneval", "splits": problems},
        "ifeval": {"lm_eval": "ifeval", "splits": {"train": "prompts.jsonl"}},
    }
    project.run()
    assert project.value("m", "humaneval", "pass@1,create_test") == 1
    seed_generators()
    theirs = [process_results(row, [text]) for row, text in zip(prompts, said, strict=True)]
    assert [json.loads(row["metrics"]) for row in project.samples("m", "ifeval")] == theirs
    followed = [each for own in theirs for each in own["inst_level_strict_acc"]]
    assert project.value("m", "ifeval", "inst_level_strict_acc") == pytest.approx(fmean(followed))


def test_gpt2_on_all_of_lambada(project):
    model = {"path": "openai-community/gpt2", "engine": "transformers", "dtype": "float32"}
    splits = {"test": str(public_file("lambada/test.jsonl.xz"))}
    project.config["models"]["gpt2"] = model
    project.config["tasks"]["lambada"] = {"lm_eval": "lambada_openai", "splits": splits}
    project.run()
    accuracy, perplexity = (project.value("gpt2", "lambada", m) for m in ("acc", "perplexity"))
    print(accuracy, perplexity)
    assert round(accuracy, 4) == 0.3256
    assert perplexity == pytest.approx(40.06, abs=0.01)  # It lies on the edge of a rounding.
