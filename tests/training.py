"""The `Trainer` script of docs/training.md, on a tiny model."""

import shutil

import yaml

from doc_examples import blocks
from project import sums, sums_task

PAGE = "docs/training.md"
STEPS = [f"sft@checkpoint-{step}" for step in (10, 20, 30, 40)]
_BEFORE = """
from transformers import AutoModelForCausalLM, AutoTokenizer
model, tokenizer = AutoModelForCausalLM.from_pretrained("a"), AutoTokenizer.from_pretrained("a")
tokenizer.pad_token = tokenizer.eos_token
ids = tokenizer("Question: What is 1 plus 7?\\nAnswer: 8")["input_ids"]
dataset = [{"input_ids": ids, "labels": ids}] * 8
"""


def train(project, where):
    """Run the script with `where` as the callback's arguments. Training outruns evaluation."""
    shutil.copytree(project.tiny / "a", project / "a")
    project.write_rows("sums.jsonl", sums(4))
    for folder in ("tasks", "config"):
        (project / folder).mkdir()
    (project / "tasks/dev.yaml").write_text(yaml.safe_dump(sums_task(sampling={"max_tokens": 2})))
    (project / "config/config.yaml").write_text(
        blocks(PAGE, "yaml")[0] + "report: {figures: false}\n"
    )
    project.config = None
    return project.script(_BEFORE + blocks(PAGE, "python")[0].replace("gpus=[7]", where))
