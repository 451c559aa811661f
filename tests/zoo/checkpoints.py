"""Write a family's checkpoints, with the files that its makers publish, and adapters for them."""

import base64
import json

import torch
import transformers
from safetensors.torch import load_file, save_file

from zoo.families import FAMILIES


def auto_class(config):
    if hasattr(config, "vision_config"):
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def write_checkpoint(folder, name, seed):
    family = FAMILIES[name]
    token_ids = family.style.write(folder)
    config = transformers.AutoConfig.for_model(family.model_type, **family.settings(token_ids))
    torch.manual_seed(seed)
    network = auto_class(config).from_config(config)
    for tensor in network.state_dict().values():
        if tensor.dim() == 1 or not tensor.any():  # or a stale norm or bias would not show
            tensor.data += 0.1 * torch.randn_like(tensor)
    network.bfloat16().save_pretrained(folder, max_shard_size="1MB" if name == "mistral" else "1GB")
    (folder / "generation_config.json").write_text(json.dumps(token_ids))
    _AS_PUBLISHED.get(name, lambda _: None)(folder)
    return folder


def write_adapter(folder, base, added_tokens=0, **settings):
    """Write a LoRA adapter whose every tensor has moved, as in training, and return its network."""
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(7)
    network = plain_network(base)
    if added_tokens:
        rows = network.get_input_embeddings().num_embeddings + added_tokens
        network.resize_token_embeddings(rows, mean_resizing=False)
    network = get_peft_model(network, LoraConfig(**{"r": 4, "lora_alpha": 8} | settings))
    for tensor in network.parameters():
        if tensor.requires_grad:
            tensor.data += 0.04 * torch.randn_like(tensor)
    network.save_pretrained(folder)
    return network.eval()


def plain_network(folder):
    loader = auto_class(transformers.AutoConfig.from_pretrained(folder))
    network = loader.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    network.base_model.do_not_compile = True  # vLLM 0.26 patches OLMo 2's class to look for this.
    return network.eval()


def quantize(folder):
    """Turn a checkpoint into FP8 by blocks, as Qwen's are. Return the weights' new values."""
    stored, values = load_file(folder / "model.safetensors"), {}
    for name in [name for name in stored if name.endswith("_proj.weight")]:
        rows, columns = stored[name].shape
        blocks = stored[name].float().view(rows // 128, 128, columns // 128, 128)
        scales = 2 ** (blocks.abs().amax((1, 3), keepdim=True) / 448).log2().ceil()
        small = (blocks / scales).to(torch.float8_e4m3fn)
        stored[name], stored[f"{name}_scale_inv"] = small.view(rows, columns), scales[:, 0, :, 0]
        values[name] = (small.float() * scales).view(rows, columns)
    save_file(stored, folder / "model.safetensors", {"format": "pt"})
    method = {
        "quant_method": "fp8",
        "activation_scheme": "dynamic",
        "weight_block_size": [128, 128],
    }
    edit_json(folder / "config.json", lambda config: config.update(quantization_config=method))
    return values


def edit_json(file, change):
    values = json.loads(file.read_text())
    change(values)
    file.write_text(json.dumps(values))


def _add_mistrals_own_files(folder):
    """They hold other weights and another vocabulary here, so that any use of them shows."""
    shards = sorted(folder.glob("model-*.safetensors"))
    tensors = {name: 0 * t for shard in shards for name, t in load_file(shard).items()}
    save_file(tensors, folder / "consolidated.safetensors")
    sizes = {"dim": 256, "n_layers": 2, "head_dim": 64, "hidden_dim": 256, "vocab_size": 512}
    (folder / "params.json").write_text(json.dumps(sizes | {"n_heads": 4, "n_kv_heads": 2}))
    vocabulary = [
        {"rank": n, "token_bytes": base64.b64encode(bytes([n])).decode(), "token_str": None}
        for n in range(256)
    ]
    config = {"pattern": r"\s+|\S+", "version": "v3", "num_vocab_tokens": 256}
    config |= {"default_vocab_size": 356, "default_num_special_tokens": 100}
    (folder / "tekken.json").write_text(json.dumps({"config": config, "vocab": vocabulary}))


def _leave_context_to_the_class(folder):
    edit_json(folder / "config.json", lambda c: c["text_config"].pop("max_position_embeddings"))


def _state_global_heads(folder):
    def as_on_the_hub(config):
        config["text_config"].pop("per_layer_config", None)
        config["text_config"]["global_head_dim"] = FAMILIES["gemma4"].text["global_head_dim"]

    edit_json(folder / "config.json", as_on_the_hub)


_AS_PUBLISHED = {
    "mistral": _add_mistrals_own_files,
    "gemma3-vision": _leave_context_to_the_class,
    "gemma4": _state_global_heads,
}
