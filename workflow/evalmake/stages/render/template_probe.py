"""Find how a model marks its reasoning and ends its turn, by having its template write a reply."""

import re
from itertools import takewhile

from evalmake.config.sampling import Reasoning
from evalmake.errors import EvalmakeError
from evalmake.stages.render.chat_format import USUAL_TAGS, ChatFormat, Tags
from evalmake.stages.render.conversation import Messages
from evalmake.stages.render.encoder import Encoder

_QUESTION, _THOUGHT, _ANSWER, _FOLLOW_UP = "Qx1", "Tx2", "Ax3", "Fx4"
_TAG = r"<[^<>\s]+>"
_THOUGHT_FIELDS = ("reasoning_content", "reasoning", "thinking")
_MISTRAL_TAGS = "[THINK]", "[/THINK]"  # in its vocabularies, whether or not a model reasons
# For templates that never write reasoning themselves, and for models without one.
_KNOWN_TAGS = (
    USUAL_TAGS,
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),  # gpt-oss
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    _MISTRAL_TAGS,
    ("<seed:think>", "</seed:think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    ("<thought>", "</thought>"),  # EXAONE
    ("◁think▷", "◁/think▷"),  # Kimi
)


def find_chat_format(encoder: Encoder, eos_ids: set[int], given: Reasoning | None) -> ChatFormat:
    """Return what a model's template and tokenizer show. Tags that are `given` take precedence."""
    template = _Template(encoder)
    written = template.written_tags()
    tags = (given.open, given.close) if given else written or template.named_tags()
    ending = template.turn_end()
    tokens = [token for token in template.pieces(ending) if token in template.added]
    unlisted: int | str | None = None
    if eos_ids.isdisjoint(template.added[token] for token in tokens):
        # A token that also ends the reasoning would end the turn before its answer.
        inner = template.after_thought + (tags or USUAL_TAGS)[1]
        if last := next((token for token in tokens if token not in inner), None):
            ending, unlisted = last, template.added[last]
        elif not tokens:
            unlisted = ending or None
    else:
        ending = next(token for token in tokens if template.added[token] in eos_ids)
    skips = bool(tags and template.prompt.rstrip().endswith(tags[1]))
    before_answer = template.before_answer(tags or USUAL_TAGS)
    return ChatFormat(tags, skips, before_answer, ending, unlisted, template.prompt)


def _closing(tags: Tags) -> str:
    """Return the text that ends empty reasoning, spaced as DeepSeek-R1 and its pupils write it."""
    return f"\n{tags[1]}\n\n" if tags == USUAL_TAGS else tags[1]


class _Template:
    """What a chat template writes after a question, in a few sample conversations."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        added = encoder.tokenizer.added_tokens_decoder.items()
        self.added = {token.content: id_ for id_, token in added if token.content.strip()}
        reply = {"role": "assistant", "content": _ANSWER}
        self.prompt = self._after_question([])
        self._plain = self._after_question([reply])
        self._earlier = self._after_question([reply, {"role": "user", "content": _FOLLOW_UP}])
        thinking = self._after_question([reply | dict.fromkeys(_THOUGHT_FIELDS, _THOUGHT)])
        self._before_thought, _, rest = thinking.partition(_THOUGHT)
        self.after_thought = rest.partition(_ANSWER)[0] if _ANSWER in rest else ""
        self._header = self._plain.partition(_ANSWER)[0] if _ANSWER in self._plain else ""

    def _after_question(self, more: Messages) -> str:
        messages = [{"role": "user", "content": _QUESTION}, *more]
        try:
            text = self._encoder.templated(messages, asks=messages[-1]["role"] == "user")
        except EvalmakeError:  # It has no template, or one that takes no such conversation.
            return ""
        return text.rpartition(_QUESTION)[2]

    def pieces(self, text: str) -> list[str]:
        """Split a text into added tokens, other tags, spaces and words."""
        tokens = sorted((token for token in self.added if token in text), key=len, reverse=True)
        pattern = "|".join([*map(re.escape, tokens), _TAG, r"\s"])
        return [piece for piece in re.split(f"({pattern})", text) if piece]

    def written_tags(self) -> Tags | None:
        """Return the tags that the template puts around a reply's reasoning, if it writes that."""
        if not (close := self.after_thought.strip()):
            return None
        before = self._before_thought.rstrip()
        if (mirrored := close.replace("/", "", 1)) != close and before.endswith(mirrored):
            return mirrored, close
        start = self._shared_start(self.prompt, self._header, self._before_thought)
        # Where an answer has a heading of its own, that is written even after no reasoning.
        if (heading := self._header.removeprefix(start).strip()) and close.endswith(heading):
            close = heading
        opening = before.removeprefix(start).strip()
        return (opening, close) if opening else None

    def named_tags(self) -> Tags | None:
        """Return the first well-known tags that the template mentions, or else the vocabulary."""
        source = self._encoder.template_source
        in_template = (tags for tags in _KNOWN_TAGS if tags[1] in source)
        telling = (tags for tags in _KNOWN_TAGS if tags != _MISTRAL_TAGS)
        in_vocabulary = (tags for tags in telling if self.pieces(tags[1])[0] in self.added)
        opened = (tags for tags in _KNOWN_TAGS if self.prompt.rstrip().endswith(tags[0]))
        return next(opened, None) or next(in_template, None) or next(in_vocabulary, None)

    def before_answer(self, tags: Tags) -> str:
        """Return what lies between a prompt and an answer that no reasoning precedes."""
        if self._header.startswith(self.prompt):
            rest = self._header.removeprefix(self.prompt)
            if rest.rstrip().endswith(tags[1]):
                return rest
        return _closing(tags) if self.prompt.rstrip().endswith(tags[0]) else ""

    def turn_end(self) -> str:
        """Return what follows a reply. Some templates write more, or nothing, after the last."""
        last = self._plain.partition(_ANSWER)[2]
        earlier = self._earlier.partition(_ANSWER)[2].partition(_FOLLOW_UP)[0]
        for ending in (self._shared_start(last, earlier), last):
            if any(piece in self.added or re.match(_TAG, piece) for piece in self.pieces(ending)):
                return ending.strip()
        # Blank lines or a rule between turns can be part of an answer too.
        return earlier.rstrip() if re.search(r"[^\W\d_]", earlier) else ""

    def _shared_start(self, *texts: str) -> str:
        """Return how all these texts begin, in whole pieces."""
        columns = zip(*map(self.pieces, texts), strict=False)
        return "".join(c[0] for c in takewhile(lambda column: len(set(column)) == 1, columns))
