"""The grid and the ablation of config/examples/, answered by made-up models of known skill."""

from itertools import product

import numpy as np
import yaml

from in_process import Answered
from project import CHECKOUT

SIZES = {"dev": 80, "gsm8k": 200, "math500": 120}
# Each checkpoint's chance on `dev`, by learning rate, seed and step. The others are 0.1 lower.
CHANCES = {
    ("low", 1): {500: 0.3, 1000: 0.6},
    ("low", 2): {500: 0.62, 1000: 0.35},
    ("high", 1): {500: 0.85, 1000: 0.5},
    ("high", 2): {500: 0.8, 1000: 0.55},
}
# Each model's chance with each prompt at 5 shots. Without examples it is 0.15 lower.
PROMPTS = {
    "qwen": {"plain": 0.7, "steps": 0.75, "terse": 0.3},
    "smol": {"plain": 0.4, "steps": 0.42, "terse": 0.6},
}


def example(name):
    return yaml.safe_load((CHECKOUT / f"config/examples/{name}.yaml").read_text())


def drawn(random, ease, chance):
    """Return which items a model solves. Items that are easy for one are easy for most."""
    return np.where(random.rand(len(ease)) < 0.7, ease, random.rand(len(ease))) < chance


def grid(folder):
    """Return the example's experiment on local files, and each cell's right answers."""
    config, random, run, rights = example("grid"), np.random.RandomState(0), Answered(folder), {}
    run.config |= {key: config[key] for key in ("baseline", "report")}
    for number, task in enumerate(config["tasks"]):
        run.add_task(task, range(1000 * number, 1000 * number + SIZES[task]))
        ease = random.rand(SIZES[task])
        for (entry, seed), chances in CHANCES.items():
            settings = {key: config["models"][entry][key] for key in ("group", "select")}
            for step in (1000, 500):
                model = f"{entry}@seed{seed}-checkpoint-{step}"
                rights[model, task] = drawn(random, ease, chances[step] - 0.1 * (task != "dev"))
                run.answer(model, task, rights[model, task], **settings)
    return run, rights


def ablation(folder):
    """Return the example's experiment on local files, and each cell's right answers."""
    config, random, run, rights = (
        example("ablation"),
        np.random.RandomState(1),
        Answered(folder),
        {},
    )
    run.config["report"] = config["report"]
    run.add_task("gsm8k", range(200), **config["tasks"]["gsm8k"])
    ease = random.rand(200)
    for model, prompt, shots in product(config["models"], PROMPTS["qwen"], (5, 0)):
        variant = f"{prompt},fewshot.n={shots}"
        rights[model, variant] = drawn(random, ease, PROMPTS[model][prompt] - 0.15 * (not shots))
        run.answer(model, f"gsm8k@{variant}", rights[model, variant])
    return run, rights
