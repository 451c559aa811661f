"""A tiny model of each family: its real config class, with small sizes and its peculiarities."""

from dataclasses import dataclass, field

from zoo import chat_styles as styles

SHORT_ROPE = 128  # where Phi's long factors take over
_SIZES = {
    "vocab_size": 512,
    "hidden_size": 256,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "max_position_embeddings": 1024,
    "initializer_range": 0.06,  # Wide, so that the text depends on the prompt and ties are rare.
}


@dataclass(frozen=True)
class Family:
    model_type: str
    style: styles.Style
    text: dict = field(default_factory=dict)  # what its text model has besides the sizes
    wrapper: dict | None = None  # the rest of a multimodal config
    adapted: tuple[str, ...] = ("q_proj", "v_proj")  # the modules that its adapter changes

    def settings(self, token_ids):
        """Return the arguments of its config class."""
        text = _SIZES | token_ids | self.text
        return text if self.wrapper is None else {"text_config": text} | self.wrapper


_WINDOWED = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
_GEMMA3 = _WINDOWED | {"query_pre_attn_scalar": 64}
_LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 5e5, "factor": 8.0}
_LLAMA3_ROPE |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
_LONG_ROPE = {"rope_type": "longrope", "rope_theta": 1e4}
_LONG_ROPE |= {"short_factor": [1.0] * 32, "long_factor": [1.0 + n for n in range(32)]}
_ORIGINAL = {"original_max_position_embeddings": SHORT_ROPE}
_YARN = {"rope_type": "yarn", "rope_theta": 1.5e5, "factor": 8.0, "truncate": False}
_YARN |= {"beta_fast": 32.0, "beta_slow": 1.0}
_VISION = {"hidden_size": 64, "intermediate_size": 64, "patch_size": 14}
_TOWER = _VISION | {"num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 28}
_QWEN_TOWER = _VISION | {"depth": 1, "num_heads": 1, "out_hidden_size": 256}


def _multimodal_rope(*sections, **more):
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": list(sections)}
    return {"rope_parameters": rope | more}


FAMILIES = {
    "llama3": Family("llama", styles.LLAMA3, {"rope_parameters": _LLAMA3_ROPE | _ORIGINAL}),
    "qwen2.5": Family("qwen2", styles.CHATML, {"tie_word_embeddings": True}),
    "qwen3": Family("qwen3", styles.QWEN3, {"tie_word_embeddings": True}),
    "qwen3-moe": Family(
        "qwen3_moe",
        styles.QWEN3,
        {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 128},
    ),
    "qwen3.5": Family(
        "qwen3_5",
        styles.QWEN3_5,
        {"layer_types": ["linear_attention", "full_attention"]}
        | {"linear_num_key_heads": 2, "linear_num_value_heads": 4}
        | _multimodal_rope(3, 3, 2, mrope_interleaved=True, partial_rotary_factor=0.25),
        {"vision_config": _QWEN_TOWER | {"num_position_embeddings": 16}},
        adapted=("q_proj", "v_proj", "in_proj_qkv", "in_proj_z", "out_proj"),
    ),
    "gemma3": Family("gemma3_text", styles.GEMMA3, _GEMMA3),
    "gemma3-vision": Family(
        "gemma3", styles.GEMMA3, _GEMMA3, {"vision_config": _TOWER, "mm_tokens_per_image": 4}
    ),
    "gemma4": Family(
        "gemma4",
        styles.GEMMA4,
        _WINDOWED
        | {"global_head_dim": 128, "final_logit_softcapping": 30.0}
        | {"vocab_size_per_layer_input": 512, "hidden_size_per_layer_input": 32},
        {"vision_config": _VISION | {"num_hidden_layers": 1, "position_embedding_size": 16}},
        adapted=r".*language_model.*\.[qv]_proj",  # PEFT cannot adapt its tower's layers.
    ),
    "mistral": Family("mistral", styles.MISTRAL, {"sliding_window": None}),
    "gpt-oss": Family(
        "gpt_oss",
        styles.HARMONY,
        _WINDOWED
        | {"num_local_experts": 4, "num_experts_per_tok": 4, "rope_parameters": _YARN | _ORIGINAL},
    ),
    "phi": Family(
        "phi3",
        styles.PHI,
        _ORIGINAL | {"rope_parameters": _LONG_ROPE},
        adapted=("qkv_proj", "o_proj"),
    ),
    "olmo2": Family("olmo2", styles.TULU),
    "r1-distill": Family("qwen2", styles.R1),
    # These have no class for text alone.
    "mistral3": Family(
        "mistral3", styles.MISTRAL, {"sliding_window": None}, {"vision_config": _TOWER}
    ),
    "qwen2.5-vl": Family(
        "qwen2_5_vl", styles.CHATML, _multimodal_rope(8, 12, 12), {"vision_config": _QWEN_TOWER}
    ),
    "qwen3-vl": Family(
        "qwen3_vl",
        styles.CHATML,
        _multimodal_rope(12, 10, 10, mrope_interleaved=True),
        {
            "vision_config": _QWEN_TOWER
            | {"num_position_embeddings": 16, "deepstack_visual_indexes": [0]}
        },
    ),
}
