"""How the parts of a prompt are joined."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Arrangement:
    mode: str
    shots_as_turns: bool
    separator: str  # between examples
    delimiter: str  # between a prompt and its answer
    one_space: bool = False  # for likelihoods: a space that is already there is not added again

    def bare(self, answer: str) -> str:
        """Return an answer without a leading space that would repeat the delimiter."""
        repeats = self.one_space and self.delimiter == " " and answer[:1] == " "
        return answer[1:] if repeats and answer[1:2].strip() else answer

    def after_example(self, prompt: str, answer: str) -> str:
        """Return what follows a worked example's prompt."""
        return ("" if prompt[-1:].isspace() else self.delimiter) + self.bare(answer)
