"""A tiny model that is trained to look up two digits with a tool, and to say them."""

import hashlib
import json
import os
import random
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

TEMPLATE = (
    "{% if tools %}<|system|>{% for t in tools %}{{ t.function.name }}{% endfor %}</s>{% endif %}"
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}"
    "{% for c in m.tool_calls or [] %}<tool_call>"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}'
    "</tool_call>{% endfor %}</s>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
TOOLS = [{"type": "function", "function": {"name": "look"}}]
BOXES = "WXYZ"
_PIECES = ['{"name": "look", "arguments": {"box": "', '"}}', "Open ", "The code is ", "look"]


def _example(draw):
    """The digits are drawn anew each time, so only the tool can tell them."""
    boxes, digits = draw.sample(BOXES, 2), draw.choices("1234", k=2)
    messages = [{"role": "user", "content": f"Open {boxes[0]}{boxes[1]}"}]
    for box, digit in zip(boxes, digits, strict=True):
        call = {"function": {"name": "look", "arguments": {"box": box}}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "content": digit})
    return [*messages, {"role": "assistant", "content": f"The code is {digits[0]}{digits[1]}"}]


def write_tokenizer(folder, template=TEMPLATE):
    """The marks of a call are special tokens, as Mistral's and Llama's are."""
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    roles = [f"<|{role}|>" for role in ("system", "user", "assistant", "tool")]
    special = ["<s>", "</s>", *roles, "<tool_call>", "</tool_call>"]
    tokenizer.train_from_iterator([], 0, special_tokens=special, show_progress=False)
    tokenizer.add_tokens(_PIECES)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "</s>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    (folder / "chat_template.jinja").write_text(template)


def _train(folder):
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    write_tokenizer(folder)
    tokenizer, draw = AutoTokenizer.from_pretrained(folder), random.Random(0)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2}
    config = LlamaConfig(
        vocab_size=320,
        num_attention_heads=2,
        max_position_embeddings=128,
        eos_token_id=1,
        initializer_range=0.1,
        **sizes,
    )
    model = LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), 4e-3, betas=(0.9, 0.95))
    examples = [_example(draw) for _ in range(512)]
    ids = tokenizer.apply_chat_template(examples, tools=TOOLS, return_tensors="pt")["input_ids"]
    # Every example has one layout. Only the assistant's tokens are learnt.
    labels, is_assistant = ids.clone(), False
    for at, token in enumerate(tokenizer.convert_ids_to_tokens(ids[0])):
        if not is_assistant:
            labels[:, at] = -100
        is_assistant = token == "<|assistant|>" or (is_assistant and token != "</s>")
    losses = [1.0]
    while max(losses[-10:]) > 0.005:
        assert len(losses) < 3000, "it does not learn"
        rows = torch.randint(len(ids), (16,))
        loss = model(ids[rows], labels=labels[rows]).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    model.save_pretrained(folder)


def trained():
    """Return its folder, which all tests share. Do not edit it."""
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    folder = Path(tempfile.gettempdir()) / f"evalmake-tool-model-{os.getuid()}-{recipe}"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _train(folder / "model")
            (folder / "done").touch()
    return folder / "model"


SAFE = """
from digits import DIGITS

class Safe:
    tools = [{"name": "look"}]

    def __init__(self, row, seed):
        self.code = "".join(str(DIGITS[box]) for box in row["id"])

    def step(self, message):
        self.said = message["content"]
        boxes = [call["function"]["arguments"]["box"] for call in message.get("tool_calls", [])]
        return [{"role": "tool", "content": DIGITS[box]} for box in boxes] or None

    def result(self):
        return {"score": self.said.endswith(self.code), "code": int(self.code)}
"""


def add_safe(project, **settings):
    """Add the trained model as `m`, and its task as `safe`, with four items."""
    shutil.copytree(trained(), project / "m")
    project.config["models"]["m"] = {"path": "m"} | settings
    project.write_rows("safe.jsonl", [{"id": boxes} for boxes in ("WX", "XY", "ZW", "WZ")])
    (project / "safe.py").write_text(SAFE)
    (project / "digits.py").write_text("DIGITS = dict(W=1, X=2, Y=3, Z=4)")
    project.config["tasks"]["safe"] = {
        "data": "safe.jsonl",
        "prompt": "Open {{ id }}",
        "environment": "safe.py:Safe",
        "sampling": {"max_tokens": 12},
        "scorer": "environment",
    }


def turns(project):
    """Return the key of each stored turn."""
    return [record["key"] for record in project.records() if "conversation" not in record]
