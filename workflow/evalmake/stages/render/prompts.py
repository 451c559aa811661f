"""An item's prompt for one model, made to fit its context or refused."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalmake.errors import EvalmakeError
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.render.conversation import Messages, conversation
from evalmake.stages.render.encoder import Encoder
from evalmake.system.tables import Row


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    tokens: list[int]
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class Prompter:
    encoder: Encoder
    arrangement: Arrangement
    shots: Sequence[Sequence[str]]  # each example's prompt and answer
    truncate: str
    context: int
    strip_end: bool = False  # for likelihoods, where trailing space belongs to the continuation
    longest: int | None = None  # `max_prompt_tokens`
    shares_context: bool = True  # False for an encoder, whose answer has a context of its own

    def messages(self, item: Row, dropped_shots: int = 0) -> Messages:
        shots = [self.shots[number] for number in item["shots"][dropped_shots:]]
        return conversation(item, shots, self.arrangement)

    def prompts(self, items: Sequence[Row], dropped_shots: int = 0) -> list[Prompt]:
        """Prompts of any length. Tokenising many at once uses every core."""
        texts = [
            self.encoder.text(self.messages(item, dropped_shots), item.get("tools", ()))
            for item in items
        ]
        tokens = self.encoder.encode([t.rstrip() for t in texts] if self.strip_end else texts)
        return [
            Prompt(*pair, truncated=dropped_shots > 0) for pair in zip(texts, tokens, strict=True)
        ]

    def fit(self, item: Row, prompt: Prompt, room: int) -> Prompt:
        """The prompt, cut if need be so that it leaves `room` tokens of the context."""
        most = min(self.context - room * self.shares_context, self.longest or self.context)
        if len(prompt.tokens) <= most:
            return prompt
        if self.truncate == "shots":
            for dropped in range(1, len(item["shots"]) + 1):
                prompt = self.prompts([item], dropped)[0]
                if len(prompt.tokens) <= most:
                    return prompt
        elif self.truncate != "error":
            head, tail = self.encoder.frame(self.messages(item))
            if most > head + tail:
                # Whatever is cut lies between a kept beginning and a kept end.
                first = head if self.truncate == "left" else most - tail
                tokens = prompt.tokens[:first] + prompt.tokens[len(prompt.tokens) - most + first :]
                return Prompt(self.encoder.decode(tokens), tokens, truncated=True)
        advice = "set `truncate` to left, right or shots"
        if self.truncate != "error":
            advice = f"`truncate: {self.truncate}` cannot cut enough, so shorten the prompt"
        if most == self.longest:
            raise EvalmakeError(
                f"item {item['id']} does not fit: its prompt has {len(prompt.tokens):,} tokens, "
                f"and `max_prompt_tokens` is {most:,}. Raise that, or {advice}"
            )
        raise EvalmakeError(
            f"item {item['id']} does not fit: its prompt has {len(prompt.tokens):,} tokens and its "
            f"answer needs {max(room, 1):,}, in a context of {self.context:,}. Lower "
            f"`sampling.max_tokens`, raise `options.max_model_len`, or {advice}"
        )
