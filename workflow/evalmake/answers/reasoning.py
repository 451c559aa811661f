"""Separate a reasoning model's answer from its reasoning."""


def after_reasoning(
    response: str, open_tag: str = "<think>", close_tag: str = "</think>", prompt: str = ""
) -> str | None:
    """The part of a response to grade, or None if a reasoning block is unfinished.

    The prompt may end with the opening tag. A closing tag ends reasoning even if nothing seems
    to have opened it, since a server's chat template may have.
    """
    _, closed, answer = response.rpartition(close_tag) if close_tag else ("", "", response)
    opened = prompt.rstrip().endswith(open_tag)
    if (opened and not closed) or (open_tag and open_tag in answer):
        return None
    return answer
