"""What evalmake knows about the transformers engine without importing it."""

from evalmake.config.models import Weights
from evalmake.engines.registry import EngineInfo, Problem, Speed

PLACEMENT_OPTIONS = ("device_map", "max_memory", "offload_folder")
_CITATION = r"""@inproceedings{wolf2020transformers,
  title = {Transformers: State-of-the-Art Natural Language Processing},
  author = {Wolf, Thomas and Debut, Lysandre and Sanh, Victor and Chaumond, Julien and others},
  booktitle = {Proceedings of the 2020 Conference on Empirical Methods in Natural Language
    Processing: System Demonstrations},
  pages = {38--45},
  year = {2020}
}"""


def _check_model(model: Weights) -> Problem | None:
    if model.path and model.quantization:
        return "quantization", (
            "the transformers engine runs checkpoints that are quantized already, and "
            "cannot quantize one. Remove this, or use `engine: vllm`"
        )
    return None


ENGINE = EngineInfo(
    start="evalmake.engines.transformers.engine:start",
    speed=Speed(5.0, prompt=(1e-5, 1e-2), output=(2e-4, 3e-2)),  # on a few CPU cores
    sampling_keys=frozenset(
        {
            *("max_tokens", "min_tokens", "stop", "keep_special_tokens", "logit_bias"),
            *("temperature", "top_p", "top_k", "min_p"),
            *("repetition_penalty", "presence_penalty", "frequency_penalty"),
            *("beams", "early_stopping", "length_penalty", "logprobs", "model_defaults"),
        }
    ),
    check_model=_check_model,
    why_not_continue=lambda _: None,
    harmless_options=frozenset(
        {*PLACEMENT_OPTIONS, "device", "batch_size", "max_batch_tokens", "enable_prefix_caching"}
    ),
    spare_positions=-1,  # It need not even read a likelihood's last token.
    runs_encoder_decoders=True,
    runs_peft=True,
    can_sleep=True,
    license="Apache-2.0",
    citation=_CITATION,
)
