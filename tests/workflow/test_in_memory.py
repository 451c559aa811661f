"""Scores and log-likelihoods from Python, also of a model that is in memory."""

import pytest
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM

import evalmake
import plain_model
from project import sums, sums_task

pytestmark = pytest.mark.slow
PROMPTS = [f"Question: {row['question']}\nAnswer:" for row in sums(2)]
STORED = {"engine": "transformers", "max_tokens": 8, "cache_only": True}


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder)


def nudge(model, name):
    with torch.no_grad():
        next(tensor for own, tensor in model.named_parameters() if name in own).view(-1)[0] += 1e-3


def test_a_model_in_memory_has_its_folders_answers_until_a_tensor_changes(done, monkeypatch):
    monkeypatch.chdir(done.folder)
    model = load("models/a")
    hits = evalmake.generate(PROMPTS, model, **STORED)
    assert [hit.text for hit in hits] == list(done.responses("a", "sums").values())[:2]
    nudge(model, "lm_head")
    with pytest.raises(evalmake.EvalmakeError, match="not in the store"):
        evalmake.generate(PROMPTS, model, **STORED)


def test_scores_and_likelihoods_of_a_peft_model(project, tiny, monkeypatch):
    monkeypatch.chdir(project.folder)
    rows = [row | {"options": ["8", "a dog"], "right": 0} for row in sums(2)]
    project.write_rows("sums.jsonl", rows)
    choices = {"choices": "{{ options }}", "target": "{{ right }}", "scorer": "likelihood"}
    tasks = {"sums": sums_task(), "pick": sums_task(**choices)}
    del tasks["pick"]["sampling"]
    model = PeftModel.from_pretrained(load(tiny / "a"), tiny / "lora1").train()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}

    results = evalmake.evaluate(model, tasks, engine="transformers", report={"figures": False})
    assert set(results.summary.model) == {"model"} and set(results.summary.task) == set(tasks)
    said = [plain_model.greedy_text(tiny / "merged1", prompt, 8) for prompt in PROMPTS]
    assert list(results.samples(task="sums").response) == said
    assert model.training and all(map(torch.equal, before.values(), model.state_dict().values()))
    assert not list(project.folder.glob(".evalmake/in_memory/*/*"))

    pairs = [(prompt, f" {option}") for prompt in PROMPTS for option in rows[0]["options"]]
    tokenizer = plain_model.load(tiny / "merged1")[1]
    found = evalmake.loglikelihood(pairs, model, engine="transformers", cache_only=True)
    for (context, text), result in zip(pairs, found, strict=True):
        ids, start = tokenizer(context + text).input_ids, len(tokenizer(context).input_ids)
        logprob, greedy = plain_model.likelihood(tiny / "merged1", ids, start)
        assert result.logprob == pytest.approx(logprob, abs=1e-3)
        assert (result.greedy, result.tokens) == (greedy, ids[start:])

    for part in ("lora_B", "base_layer"):
        model.load_state_dict(before)
        nudge(model, part)
        with pytest.raises(evalmake.EvalmakeError, match="not in the store"):
            evalmake.generate(PROMPTS, model, **STORED)
    with model.disable_adapter(), pytest.raises(evalmake.EvalmakeError, match="enabled"):
        evalmake.generate(PROMPTS, model, **STORED)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda a: evalmake.evaluate(a), "name both a model and a task"),
        (lambda a: evalmake.evaluate([], "gsm8k"), "`models` is empty"),
        (lambda a: evalmake.evaluate(3, "gsm8k"), "but got 3"),
        (lambda a: evalmake.evaluate(a, "gsm8k", sed=1), "'seed'"),
        (lambda a: evalmake.evaluate(torch.nn.Linear(1, 1), "gsm8k"), "not a transformers or PEFT"),
        (lambda a: evalmake.loglikelihood(["text"], a), "pair 0 must be"),
    ],
)
def test_mistakes(here, tiny, call, said):
    with pytest.raises(evalmake.EvalmakeError, match=said):
        call(tiny / "a")
