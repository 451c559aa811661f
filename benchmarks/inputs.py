"""What the benchmarks run on: public data, and Llama-shaped checkpoints with random weights.

Their text is noise and rarely ends by itself, but a token costs what a real model's does.
"""

import json
import lzma
import os
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("EVALMAKE_TEST_DATA", CHECKOUT.parent / "shared" / "data")).absolute()
WORK = Path(os.environ.get("EVALMAKE_BENCHMARK_DIR", Path(tempfile.gettempdir(), "evalmake-bench")))
TOKENIZER = os.environ.get("EVALMAKE_BENCHMARK_TOKENIZER", "HuggingFaceTB/SmolLM2-135M")
# A rehearsal runs every step on a CPU, with tiny models and a few rows. Its times mean nothing.
REHEARSAL = bool(os.environ.get("EVALMAKE_BENCHMARK_REHEARSAL"))
WORK = WORK / "rehearsal" if REHEARSAL else WORK
# Hidden size, MLP size, layers, attention heads and key-value heads.
SHAPES = {
    "tiny": (128, 256, 2, 4, 2),
    "1b": (2048, 8192, 16, 16, 4),
    "8b": (4096, 14336, 32, 32, 8),
}
_ATTENTION = ("q_proj", "k_proj", "v_proj", "o_proj")


def rows(name):
    with lzma.open(DATA / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def asked_rows(name):
    found = rows(name)
    return found[:: len(found) // 4][:4] if REHEARSAL else found


def write_rows(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in values)
    return str(path)


def checkpoint(shape, seed=0):
    folder = WORK / "models" / f"{shape}-{seed}"
    if not (folder / "tokenizer.json").exists():
        _write_checkpoint(folder, shape, seed)
    return folder


def adapter(shape, seed):
    """Of rank 16, on the attention's four projections."""
    folder = WORK / "models" / f"{shape}-lora-{seed}"
    if not (folder / "adapter_config.json").exists():
        _write_adapter(folder, shape, seed)
    return folder


def gsm8k_prompts():
    """5-shot, as text."""
    shots = "".join(
        f"Question: {row['question']}\nAnswer: {row['answer']}\n\n"
        for row in rows("gsm8k/train_first_500")[:5]
    )
    return [f"{shots}Question: {row['question']}\nAnswer:" for row in asked_rows("gsm8k/test")]


def _shape(name):
    return SHAPES["tiny" if REHEARSAL else name]


def _write_checkpoint(folder, shape, seed):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    names = (
        "hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads"
    )
    config = LlamaConfig(
        **dict(zip(names.split(), _shape(shape), strict=True)),
        vocab_size=len(tokenizer),
        max_position_embeddings=8192,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(seed)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        dtype = torch.float32 if REHEARSAL else torch.bfloat16  # so that accuracies agree exactly
        network = AutoModelForCausalLM.from_config(config, dtype=dtype)
    network.save_pretrained(folder, max_shard_size="5GB")
    tokenizer.save_pretrained(folder)


def _write_adapter(folder, shape, seed, rank=16):
    import torch
    from safetensors.torch import save_file

    hidden, _, layers, heads, shared = _shape(shape)
    torch.manual_seed(seed)
    tensors = {}
    for layer in range(layers):
        for name in _ATTENTION:
            width = hidden * shared // heads if name[0] in "kv" else hidden
            module = f"base_model.model.model.layers.{layer}.self_attn.{name}"
            for part, size in (("A", (rank, hidden)), ("B", (width, rank))):
                tensors[f"{module}.lora_{part}.weight"] = (0.02 * torch.randn(size)).bfloat16()
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "adapter_model.safetensors")
    config = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "target_modules": _ATTENTION}
    config["base_model_name_or_path"] = str(checkpoint(shape))
    (folder / "adapter_config.json").write_text(json.dumps(config))


if __name__ == "__main__":
    import sys

    for wanted in sys.argv[1:]:  # such as 8b-0 and 1b-lora-3
        size, *kind, number = wanted.split("-")
        print((adapter if kind else checkpoint)(size, int(number)))
