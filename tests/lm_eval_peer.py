"""lm-eval itself, with its `hf` back end, on the same rows as evalmake: its tasks' oracle."""

import json
import math
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from evalmake.scorers.code.sandbox.bubblewrap import Sandbox


def write_punkt(folder):
    """An untrained sentence splitter in NLTK's format, since the trained one is a download."""
    home = Path(folder, "tokenizers/punkt_tab/english")
    home.mkdir(parents=True, exist_ok=True)
    for name in ("collocations.tab", "sent_starters.txt", "abbrev_types.txt", "ortho_context.tab"):
        (home / name).touch()
    return str(folder)


def load_peer(model, **options):
    from lm_eval.models.huggingface import HFLM

    return HFLM(str(model), dtype="float32", device="cpu", **options)


def peer_results(peer, task, folders, home, chat=False):
    """Return `simple_evaluate`'s results for a task as evalmake's config has it.

    `folders` are those of lm-eval's to index, and `home` is where the config's paths begin.
    """
    import datasets
    import lm_eval
    from lm_eval.tasks import TaskManager

    def load_dataset(path, name=None, **_):
        splits = {}
        for split, file in task["splits"].items():
            rows = [json.loads(line) for line in Path(home, file).read_text().splitlines()]
            own = [row for row in rows if row.get("subset", row.get("subject", name)) == name]
            splits[split] = datasets.Dataset.from_list(own)
        return datasets.DatasetDict(splits)

    root, named = Path(lm_eval.__file__).parent / "tasks", task["lm_eval"]
    paths = [str(root / folder) for folder in folders]
    if named.endswith(".yaml"):
        paths, named = [*paths, str(Path(home, named).parent)], Path(named).stem
    names = {"max_tokens": "max_gen_toks", "stop": "until"}
    generation = {names.get(key, key): value for key, value in task.get("sampling", {}).items()}
    if generation.get("temperature") == 0:
        generation["do_sample"] = False
    fewshot = task.get("fewshot")
    fewshot = fewshot if isinstance(fewshot, dict) else {"n": fewshot}
    # The real `code_eval` is a download from the Hub.
    evaluate = SimpleNamespace(load=lambda name: SimpleNamespace(compute=_code_eval))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets, "load_dataset", load_dataset)
        patch.setitem(sys.modules, "evaluate", evaluate)
        return lm_eval.simple_evaluate(
            peer,
            tasks=[named],
            task_manager=TaskManager(include_defaults=False, include_path=paths),
            num_fewshot=fewshot["n"],
            fewshot_as_multiturn=chat and fewshot.get("format", "turns") == "turns",
            fewshot_random_seed=fewshot.get("seed", 1234),
            limit=task.get("limit"),
            gen_kwargs=generation or None,
            system_instruction=task.get("system"),
            apply_chat_template=chat,
            confirm_run_unsafe_code=True,
            bootstrap_iters=2,
        )


def _code_eval(references, predictions, k):
    (test,), (candidates,) = references, predictions
    wrong = sum(bool(Sandbox(3, 2048).run(f"{each}\n{test}")) for each in candidates)
    n = len(candidates)
    return {f"pass@{size}": 1 - math.comb(wrong, size) / math.comb(n, size) for size in k}, {}


def assert_same(project, model, task, theirs):
    """Compare each prompt, response, likelihood and figure. Return how many figures there were."""
    ours = {row["id"]: row for row in project.samples(model, task) if not row["sample"]}
    is_alone = len(theirs["results"]) == 1
    for name, samples in theirs["samples"].items():
        for sample in samples:
            row = ours[str(sample["doc_id"]) if is_alone else f"{name}/{sample['doc_id']}"]
            _assert_same_sample(row, sample)
    assert len(ours) == sum(size["effective"] for size in theirs["n-samples"].values())

    written = json.loads((project / f"results/lm_eval/{model}/{task}/results.json").read_text())
    for key in ("n-shot", "n-samples", "versions", "group_subtasks", "higher_is_better"):
        assert written[key] == theirs[key]
    top = next(iter(theirs["group_subtasks"] or theirs["results"]))
    top = next((g for g in theirs["group_subtasks"] if g not in _members(theirs)), top)
    reported = {
        (row.get("group", top), row["metric"]): float(row["value"])
        for row in (*project.table(), *project.table("groups.csv"))
        if (row["model"], row["task"]) == (model, task)
    }
    count = 0
    for name, figures in theirs["results"].items():
        assert written["results"][name].keys() == figures.keys()
        for key, value in figures.items():
            if "," in key and "_stderr," not in key:
                close = pytest.approx(value, rel=1e-3 if _is_of_likelihoods(key) else 1e-9)
                assert written["results"][name][key] == close, (name, key)
                assert reported[name, key.removesuffix(",none")] == close, (name, key)
                count += 1
            elif re.match("(acc|acc_norm|exact_match)_stderr", key):
                assert written["results"][name][key] == pytest.approx(value)
    return count


def _members(results):
    return {name for names in results["group_subtasks"].values() for name in names}


def _is_of_likelihoods(key):
    return re.match(r"\w*perplexity|bits_per_byte|brier", key)


def _assert_same_sample(row, sample):
    said = [responses[0] for responses in sample["resps"]]
    assert row["prompt"] == sample["arguments"][0][0]
    if texts := [each for each in said if isinstance(each, str)]:
        assert row["response"] == texts[0]
    if pairs := [each for each in said if isinstance(each, tuple)]:
        assert row["logprobs"] == pytest.approx([logprob for logprob, _ in pairs], abs=1e-3)
    if isinstance(said[0], float):
        assert sum(row["logprobs"]) == pytest.approx(said[0], abs=1e-3, rel=1e-6)
    values = json.loads(row["metrics"])
    for metric in sample["metrics"]:
        name = metric if sample["filter"] == "none" else f"{metric},{sample['filter']}"
        if isinstance(sample[metric], int | float):
            assert values[name] == pytest.approx(sample[metric], abs=1e-3)
