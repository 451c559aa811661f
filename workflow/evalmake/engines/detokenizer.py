"""Turn an answer's token ids into text as they come, and never split a character.

A character can take several ids, and an id can hold parts of two characters. Half of one decodes
to U+FFFD. With byte fallback, as in Llama 2 and Gemma, so does each byte of the run around it.
"""

from collections.abc import Sequence
from typing import Any

BROKEN = "\N{REPLACEMENT CHARACTER}"
LONGEST_CHARACTER = 4  # ids
_LOOK_BACK = 2 * LONGEST_CHARACTER
_MOST_HELD = 64  # ids. If so many in a row end in a broken character, the model wrote it so.


class Detokenizer:
    """Gives the same text however the ids are divided between calls, if they are valid UTF-8."""

    def __init__(self, tokenizer: Any, prompt: Sequence[int], keeps_special_tokens: bool) -> None:
        """Decoding after the end of `prompt` keeps the first space, which SentencePiece drops."""
        self._tokenizer, self._skips_special = tokenizer, not keeps_special_tokens
        self._earlier = list(prompt[-_LOOK_BACK:])
        self._held: list[int] = []

    def add(self, tokens: Sequence[int]) -> str:
        """Return the text up to the last id that ends a character, and hold back the other ids."""
        self._held += tokens
        held = len(self._held)
        for count in range(held, held - min(len(tokens), _MOST_HELD), -1):
            if not (text := self._text_of(self._held[:count])).endswith(BROKEN):
                self._release(count)
                return text
        return self.rest() if held >= _MOST_HELD else ""

    def rest(self) -> str:
        """Return the text of the ids that are held back, broken as it is."""
        text = self._text_of(self._held) if self._held else ""
        self._release(len(self._held))
        return text

    def _release(self, count: int) -> None:
        self._earlier = (self._earlier + self._held[:count])[-_LOOK_BACK:]
        del self._held[:count]

    def _text_of(self, tokens: list[int]) -> str:
        context, before = self._context()
        after = self._decode(context + tokens)
        return after[len(before) :] if after.startswith(before) else self._decode(tokens)

    def _context(self) -> tuple[list[int], str]:
        """Return the last few ids, from one that starts a character, and their text."""
        for start in range(min(LONGEST_CHARACTER, len(self._earlier))):
            if not (text := self._decode(self._earlier[start:])).startswith(BROKEN):
                return self._earlier[start:], text
        return self._earlier, self._decode(self._earlier)

    def _decode(self, tokens: list[int]) -> str:
        text: str = self._tokenizer.decode(
            tokens, skip_special_tokens=self._skips_special, clean_up_tokenization_spaces=False
        )
        return text
