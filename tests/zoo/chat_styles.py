"""Tokenizers and model-written chat templates in the shapes of today's families.

Each keeps what matters to an evaluation: the markers, which of them are special, how a reply and
its reasoning are written, and what the prompt ends with.
"""

import json
from dataclasses import dataclass, replace

_WORDS = "What is the answer? The answer is yes, no, A or B. user assistant model analysis final"


@dataclass(frozen=True)
class Style:
    turn: str  # Jinja for the message `m`
    opening: str  # Jinja for what opens a reply
    eos: str
    special: tuple[str, ...]
    bos: str | None = None
    ordinary: tuple[str, ...] = ()  # added tokens that are not special
    more_eos: tuple[str, ...] = ()  # that only generation_config.json lists

    @property
    def template(self):
        start = "{{ bos_token }}" if self.bos else ""
        turns = "{% for m in messages %}" + self.turn + "{% endfor %}"
        return start + turns + "{% if add_generation_prompt %}" + self.opening + "{% endif %}"

    def write(self, folder):
        """Write a small byte-level tokenizer, and return the ids that a model's config names."""
        from tokenizers import ByteLevelBPETokenizer, processors

        tokenizer = ByteLevelBPETokenizer()
        special = ["<pad>", *filter(None, [self.bos, self.eos]), *self.more_eos, *self.special]
        tokenizer.train_from_iterator(
            [_WORDS] * 2, 400, special_tokens=special, show_progress=False
        )
        tokenizer.add_tokens(list(self.ordinary))
        if self.bos:
            first = [(self.bos, tokenizer.token_to_id(self.bos))]
            tokenizer.post_processor = processors.TemplateProcessing(
                [self.bos, "$A"], special_tokens=first
            )
        folder.mkdir(parents=True, exist_ok=True)
        tokenizer.save(str(folder / "tokenizer.json"))
        named = {
            "bos_token": self.bos,
            "eos_token": self.eos,
            "pad_token": "<pad>",
            "unk_token": None,
        }
        settings = named | {"tokenizer_class": "PreTrainedTokenizerFast"}
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
        (folder / "chat_template.jinja").write_text(self.template)
        return {
            "pad_token_id": 0,
            "bos_token_id": self.bos and tokenizer.token_to_id(self.bos),
            "eos_token_id": [tokenizer.token_to_id(token) for token in (self.eos, *self.more_eos)],
        }


def _by_role(user, assistant):
    return "{{ (" + assistant + ") if m.role == 'assistant' else (" + user + ") }}"


_THINK = ("<think>", "</think>")
_GEMMA_ROLE = "('model' if m.role == 'assistant' else m.role)"

LLAMA3 = Style(
    r"{{ '<|start_header_id|>' ~ m.role ~ '<|end_header_id|>\n\n' ~ m.content ~ '<|eot_id|>' }}",
    r"{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }}",
    bos="<|begin_of_text|>",
    eos="<|eot_id|>",
    more_eos=("<|end_of_text|>",),
    special=("<|start_header_id|>", "<|end_header_id|>"),
)
CHATML = Style(
    r"{{ '<|im_start|>' ~ m.role ~ '\n' ~ m.content ~ '<|im_end|>\n' }}",
    r"{{ '<|im_start|>assistant\n' }}",
    eos="<|im_end|>",
    more_eos=("<|endoftext|>",),
    special=("<|im_start|>",),
)
QWEN3 = replace(
    CHATML,
    turn=r"{{ '<|im_start|>' ~ m.role ~ '\n' }}{% if m.role == 'assistant' and loop.last %}"
    r"{{ '<think>\n' ~ m.get('reasoning_content', '') ~ '\n</think>\n\n' }}{% endif %}"
    r"{{ m.content ~ '<|im_end|>\n' }}",
    opening=CHATML.opening + r"{{ '<think>\n\n</think>\n\n' if enable_thinking is false }}",
    ordinary=_THINK,
)
QWEN3_5 = replace(
    QWEN3,
    opening=CHATML.opening + r"{{ '<think>\n' }}{{ '\n</think>\n\n' if enable_thinking is false }}",
)
GEMMA3 = Style(
    r"{{ '<start_of_turn>' ~ " + _GEMMA_ROLE + r" ~ '\n' ~ m.content ~ '<end_of_turn>\n' }}",
    r"{{ '<start_of_turn>model\n' }}",
    bos="<bos>",
    eos="<eos>",
    more_eos=("<end_of_turn>",),
    special=("<start_of_turn>",),
)
GEMMA4 = Style(
    r"{{ '<|turn>system\n<|think|>\n<turn|>\n' if loop.first and enable_thinking }}"
    r"{{ '<|turn>' ~ " + _GEMMA_ROLE + r" ~ '\n' }}"
    r"{{ '<|channel>thought\n' ~ m.reasoning ~ '\n<channel|>' if m.reasoning }}"
    r"{{ m.content ~ '<turn|>\n' }}",
    r"{{ '<|turn>model\n' }}{{ '<|channel>thought\n<channel|>' if not enable_thinking }}",
    bos="<bos>",
    eos="<eos>",
    more_eos=("<turn|>",),
    special=("<|turn>", "<|think|>", "<|channel>", "<channel|>"),
)
MISTRAL = Style(
    _by_role("'[INST]' ~ m.content ~ '[/INST]'", "m.content ~ eos_token"),
    "",
    bos="<s>",
    eos="</s>",
    special=("[INST]", "[/INST]", "[THINK]", "[/THINK]"),
)
HARMONY = Style(
    "{% if m.thinking %}<|start|>assistant<|channel|>analysis<|message|>"
    "{{ m.thinking }}<|end|>{% endif %}"
    + _by_role(
        "'<|start|>' ~ m.role ~ '<|message|>' ~ m.content ~ '<|end|>'",
        "'<|start|>assistant<|channel|>final<|message|>' ~ m.content"
        " ~ ('<|return|>' if loop.last else '<|end|>')",
    ),
    "<|start|>assistant",
    eos="<|return|>",
    more_eos=("<|call|>",),
    special=("<|start|>", "<|end|>", "<|channel|>", "<|message|>"),
)
PHI = Style(
    r"{{ '<|' ~ m.role ~ '|>\n' ~ m.content ~ '<|end|>\n' }}"
    "{{ eos_token if loop.last and not add_generation_prompt }}",
    r"{{ '<|assistant|>\n' }}",
    eos="<|endoftext|>",
    more_eos=("<|end|>",),
    special=("<|user|>", "<|assistant|>"),
)
TULU = Style(
    r"{{ '<|' ~ m.role ~ '|>\n' ~ m.content ~ (eos_token if m.role == 'assistant') ~ '\n' }}",
    r"{{ '<|assistant|>\n' }}",
    bos="<|endoftext|>",
    eos="<|endoftext|>",
    special=(),
)
R1 = Style(
    _by_role(
        "'<｜User｜>' ~ m.content",
        "'<｜Assistant｜>' ~ m.content.split('</think>')[-1] ~ eos_token",
    ),
    r"{{ '<｜Assistant｜><think>\n' }}",
    bos="<｜begin▁of▁sentence｜>",
    eos="<｜end▁of▁sentence｜>",
    special=(),
    ordinary=("<｜User｜>", "<｜Assistant｜>", *_THINK),
)
SEED = Style(
    r"{{ '<seed:bos>' ~ m.role ~ '\n' }}"
    "{{ '<seed:think>' ~ m.reasoning_content ~ '</seed:think>' if m.reasoning_content }}"
    "{{ m.content ~ eos_token }}",
    r"{{ '<seed:bos>assistant\n' }}",
    eos="<seed:eos>",
    special=("<seed:bos>",),
    ordinary=("<seed:think>", "</seed:think>"),
)
