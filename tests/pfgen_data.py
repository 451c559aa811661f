"""pfgen-bench's public files, unpacked."""

import json
import lzma
import shutil

from archives import unpack_archive
from public_data import public_file

QWEN = "Qwen2.5-0.5B_completion"


def unpack(folder):
    """Put `references/`, with questions.jsonl in it, and the published runs into a folder."""
    for name in ("references", "published"):
        unpack_archive(public_file(f"pfgen/{name}.tar.xz"), folder)
    shutil.copyfile(public_file("pfgen/questions.jsonl"), folder / "references/questions.jsonl")
    return folder


def questions():
    return [
        json.loads(line) for line in public_file("pfgen/questions.jsonl").read_bytes().splitlines()
    ]


def trials(file):
    return [json.loads(line) for line in lzma.decompress(file.read_bytes()).splitlines()]


def published_answers(folder):
    """The 100 answers that Qwen2.5-0.5B gave to each question, in the order Q01 to Q50."""
    answers = {row["question"]: [] for row in questions()}
    for trial in trials(folder / QWEN / "trials.jsonl.xz"):
        answers[trial["question"]].append(trial["answer"])
    return answers
