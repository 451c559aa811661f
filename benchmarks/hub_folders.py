"""Local copies of the datasets that lm-eval's own tasks read, so that those run unchanged."""

import json

from evalmake.system.digests import digest
from inputs import REHEARSAL, asked_rows, rows, write_rows

_EXAMPLES = 50  # rows that stand in for a training split which a 0-shot task never reads


def write_dataset(folder, subsets):
    """Write a folder that `datasets` takes for the Hub's dataset of that path.

    Its cache goes by the files' names and not by their rows, so the names have a hash of those.
    """
    configs, hashed = [], digest(subsets)[:8]
    for name, splits in subsets.items():
        files = [{"split": split, "path": f"{name}/{split}-{hashed}.jsonl"} for split in splits]
        configs.append({"config_name": name, "data_files": files})
        for file in files:
            write_rows(folder / file["path"], splits[file["split"]])
    (folder / "README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")


def by_subject(splits):
    return {
        subject: {k: [r for r in own if r["subject"] == subject] for k, own in splits.items()}
        for subject in sorted({row["subject"] for row in splits["dev"]})
    }


def paper_tasks(home):
    """Write five datasets under lm-eval's working directory. Return evalmake's tasks on them."""
    gsm8k = {"test": asked_rows("gsm8k/test"), "train": rows("gsm8k/train_first_500")}
    asked = rows("mmlu/test")[::7]
    mmlu = {"test": _one_of_each_subject(asked) if REHEARSAL else asked, "dev": rows("mmlu/dev")}
    spare = rows("arc_challenge/validation")[:_EXAMPLES]
    arc = {"test": arc_questions(), "validation": spare, "train": spare}
    piqa, winogrande = (
        {"validation": asked_rows(name), "train": rows(name)[:_EXAMPLES]}
        for name in ("piqa/validation", "winogrande/validation")
    )
    tasks = {}
    for task, path, subsets, splits in (
        ("gsm8k", "openai/gsm8k", {"main": gsm8k}, gsm8k),
        ("mmlu", "cais/mmlu", by_subject(mmlu), mmlu),
        ("arc_challenge", "allenai/ai2_arc", {"ARC-Challenge": arc}, arc),
        ("piqa", "baber/piqa", {"default": piqa}, piqa),
        ("winogrande", "allenai/winogrande", {"winogrande_xl": winogrande}, winogrande),
    ):
        write_dataset(home / path, subsets)
        files = {k: write_rows(home / f"{task}-{k}.jsonl", own) for k, own in splits.items()}
        tasks[task] = {"lm_eval": task, "splits": files}
    return tasks


def arc_questions():
    """ARC-Challenge's test split in the Hub's fields. Our copy has its prompts ready made."""
    return [
        {
            "id": row["id"],
            "question": row["query"].removeprefix("Question: ").removesuffix("\nAnswer:"),
            "choices": {"text": row["choices"], "label": list("ABCDE"[: len(row["choices"])])},
            "answerKey": "ABCDE"[row["gold"]],
        }
        for row in asked_rows("arc_challenge/test")
    ]


def _one_of_each_subject(questions):
    return list({row["subject"]: row for row in questions}.values())
