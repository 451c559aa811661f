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
    spare = rows("arc_challenge/validation")[:_EXAMPLES]
    arc = {"test": arc_questions(), "validation": spare, "train": spare}
    piqa, winogrande = (
        {"validation": asked_rows(name), "train": rows(name)[:_EXAMPLES]}
        for name in ("piqa/validation", "winogrande/validation")
    )
    tasks = lm_eval_mmlu(home, shots=0)
    for task, path, subsets, splits in (
        ("gsm8k", "openai/gsm8k", {"main": gsm8k}, gsm8k),
        ("arc_challenge", "allenai/ai2_arc", {"ARC-Challenge": arc}, arc),
        ("piqa", "baber/piqa", {"default": piqa}, piqa),
        ("winogrande", "allenai/winogrande", {"winogrande_xl": winogrande}, winogrande),
    ):
        tasks[task] = _task(home, task, path, subsets, splits)
    return tasks


def lm_eval_mmlu(home, shots=5):
    """Write MMLU under lm-eval's working directory. Return evalmake's tasks on it."""
    splits = {"test": mmlu_questions(), "dev": rows("mmlu/dev")}
    task = _task(home, "mmlu", "cais/mmlu", by_subject(splits), splits)
    return {"mmlu": task | {"fewshot": shots}}


def mmlu_questions():
    """Every 7th, or in a rehearsal one of each subject."""
    asked = rows("mmlu/test")[::7]
    return list({row["subject"]: row for row in asked}.values()) if REHEARSAL else asked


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


def _task(home, name, path, subsets, splits):
    write_dataset(home / path, subsets)
    files = {k: write_rows(home / f"{name}-{k}.jsonl", own) for k, own in splits.items()}
    return {"lm_eval": name, "splits": files}
