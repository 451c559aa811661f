"""Separate a reasoning model's answer from its reasoning."""

import re

# gpt-oss reasons in one channel and answers in another. A server may drop the special tokens.
ANALYSIS_CHANNEL = re.compile(r"<\|channel\|>analysis|\Aanalysis(?=[A-Z])")
FINAL_CHANNEL = re.compile(r"<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal")


def after_reasoning(
    response: str, open_tag: str = "<think>", close_tag: str = "</think>", prompt: str = ""
) -> str | None:
    """The part of a response to grade, or None if a reasoning block is unfinished.

    The prompt may end with the opening tag. A closing tag ends reasoning even if nothing seems
    to have opened it, since a server's chat template may have.
    """
    *before, final = FINAL_CHANNEL.split(response)
    if before:
        return re.sub(r"<\|(?:return|end)\|>\s*$", "", final)
    if ANALYSIS_CHANNEL.search(response):
        return None
    # A server's `reasoning` field may be stored in these tags, whatever the model's own are.
    if response.startswith("<think>") and open_tag != "<think>":
        _, closed, response = response.partition("</think>")
        if not closed:
            return None
    _, closed, answer = response.rpartition(close_tag) if close_tag else ("", "", response)
    opened = prompt.rstrip().endswith(open_tag)
    if (opened and not closed) or (open_tag and open_tag in answer):
        return None
    if closed.startswith(
        "<|"
    ):  # Special tokens were kept for its sake, and one may end the answer.
        return re.sub(r"<\|\w+\|>\s*$", "", answer)
    return answer
