"""A large model with default settings, on a GPU of which another process holds a part."""

import random
import subprocess
import sys

import pytest
import torch

import inputs
from public_data import FOLDER

pytestmark = [pytest.mark.slow, pytest.mark.gpu]
QUESTIONS = 1319


def gsm8k_files(project):
    """Return GSM8K's questions and examples, or else random words in their number and lengths."""
    files = [FOLDER / f"gsm8k/{name}.jsonl.xz" for name in ("test", "train_first_500")]
    if files[0].exists():
        return list(map(str, files))

    def words(fewest, most):
        known = ["she", "buys", "apples", "each", "day", "for", "two", "dollars", "and", "sells"]
        return " ".join(draw.choices(known, k=draw.randint(fewest, most)))

    draw = random.Random(0)
    rows = [
        {"question": words(25, 100), "answer": words(40, 130) + "\n#### 7"} for _ in range(1400)
    ]
    project.write_rows("test.jsonl", rows[:QUESTIONS])
    project.write_rows("train.jsonl", rows[QUESTIONS:])
    return ["test.jsonl", "train.jsonl"]


def test_gsm8k_at_8b_while_8_gb_are_taken(project):
    subprocess.run([sys.executable, inputs.__file__, "8b-0"], check=True)
    held = torch.ones(8 << 30, dtype=torch.uint8, device="cuda")
    test, train = gsm8k_files(project)
    project.config["models"]["m"] = str(inputs.checkpoint("8b"))
    project.config["tasks"]["gsm8k"] = {"data": test, "fewshot": {"data": train}}
    run = project.run()
    del held
    print(test, run.output, *project.table("usage.csv"), sep="\n")
    assert run.generated == QUESTIONS and "starts again" not in run.output
