"""How a model marks its reasoning, and ends its turn."""

from dataclasses import dataclass

from evalmake.config.sampling import Reasoning

Tags = tuple[str, str]
USUAL_TAGS: Tags = Reasoning().open, Reasoning().close


@dataclass(frozen=True, slots=True)
class ChatFormat:
    tags: Tags | None = None  # around its reasoning
    skips_reasoning: bool = False  # the template closes the reasoning before the model begins
    before_answer: str = ""  # after a prompt, this makes the next token the answer's first
    turn_end: str = ""  # what the template ends a reply with
    unlisted_end: int | str | None = None  # its id, or its text, if no EOS is part of it
    after_question: str = ""  # what the template writes between a question and its reply

    def notes(self, scores_answers: bool) -> list[str]:
        """Return what was found, in words. `scores_answers` is true of a likelihood task."""
        notes = ["No reasoning tags were found."]
        if self.tags:
            notes = ["Reasoning lies between {!r} and {!r}.".format(*self.tags)]
        if scores_answers:
            if self.before_answer:
                notes.append(
                    f"{self.before_answer!r} is added, so that answers are scored outside it."
                )
        elif self.turn_end:
            added = (
                "" if self.unlisted_end is None else ", which is no EOS, and stops the answer too"
            )
            notes.append(f"A turn ends with {self.turn_end!r}{added}.")
        return notes
