"""What each kind of task asks of a model for one item."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from evalmake.errors import EvalmakeError
from evalmake.stages.render.chat_format import USUAL_TAGS, Tags
from evalmake.stages.render.encoder import Encoder
from evalmake.stages.render.prompts import Prompt, Prompter
from evalmake.store.requests import Decoding, shared_length
from evalmake.system.tables import Row
from evalmake.system.templates import LETTERS

_TAIL_CHARACTERS = 120
_TAIL_TOKENS = 4


@dataclass(frozen=True, slots=True)
class Draft:
    """A request without its seed and key."""

    prompt: Prompt
    tokens: list[int]
    decoding: Decoding
    part: int | None = None  # if it is not its place among the item's drafts
    n: int | None = None  # if it has a number of samples of its own


def generations(
    items: Sequence[Row], prompter: Prompter, decoding: Decoding, tags: Tags
) -> Iterator[list[Draft]]:
    for item, prompt in zip(items, prompter.prompts(items), strict=True):
        if not prompt.tokens:
            raise EvalmakeError(f"item {item['id']} has an empty prompt")
        room = decoding.max_tokens or max(decoding.min_tokens, 1)
        too_long = len(prompt.tokens) + room > prompter.context
        if too_long and not decoding.max_tokens and prompter.truncate in ("left", "right"):
            room = max(room, prompter.context // 4)
        prompt = prompter.fit(item, prompt, room)
        own = decoding
        if not decoding.max_tokens:
            used = len(prompt.tokens) * prompter.shares_context
            own = replace(own, max_tokens=prompter.context - used)
        if decoding.stop and prompt.text.rstrip().endswith(tags[0]):
            own = replace(own, reasoning_tags=tags, reasoning_opened=True)
        yield [Draft(prompt, prompt.tokens, own)]


def likelihoods(
    items: Sequence[Row], prompter: Prompter, letters: bool, spare: int, tags: Tags = USUAL_TAGS
) -> Iterator[list[Draft]]:
    """A draft for each choice, or for the target alone. `spare` positions stay unused."""
    encoder, joined = prompter.encoder, prompter.shares_context
    questions = [_questions(item, letters) for item in items]
    every = [question for each in questions for question in each]
    prompts = prompter.prompts([asked for asked, _ in every])
    texts = [
        [_scored_text(prompter, asked, prompt.text, answer) for answer in answers]
        for (asked, answers), prompt in zip(every, prompts, strict=True)
    ]
    if joined:
        all_endings = _endings(encoder, prompts, texts)
    else:
        all_endings = ([(0, ids) for ids in encoder.plain(own)] for own in texts)
    encoded = zip(prompts, all_endings, strict=True)
    for each in questions:
        drafts = []
        for asked, _ in each:
            whole, endings = next(encoded)
            _check_not_reasoning(asked, whole.text, tags)
            prompt = prompter.fit(asked, whole, max(len(ids) for _, ids in endings) + spare)
            for merged, ids in endings:
                context = prompt.tokens[: len(prompt.tokens) - merged] or [
                    prompter.encoder.start_id
                ]
                if not ids:
                    raise EvalmakeError(f"item {asked['id']} has an empty choice")
                drafts.append(Draft(prompt, context + ids, Decoding(start=len(context))))
        yield drafts


def _check_not_reasoning(item: Row, prompt: str, tags: Tags) -> None:
    """Raise if the task's own text leaves the model's reasoning open, just before its choices."""
    last = json.loads(item["messages"])[-1]
    begun = last["content"] if last["role"] == "assistant" else ""
    if prompt.rstrip().endswith(tags[0]) or tags[0] in begun.rpartition(tags[1])[2]:
        raise EvalmakeError(
            f"item {item['id']} would be scored inside open reasoning. Put {tags[1]} after the "
            f"{tags[0]} in its `prompt` or `messages`, or name other tags in `reasoning`"
        )


def _scored_text(prompter: Prompter, item: Row, prompt: str, answer: str) -> str:
    """Return the answer, after the delimiter if the prompt needs one there."""
    how, is_spaced = prompter.arrangement, prompt[-1:].isspace()
    if not prompter.shares_context:
        return answer
    if prompter.encoder.chat and not is_spaced:
        # A template's own ending needs none. A reply that the task has begun with words does.
        is_begun = json.loads(item["messages"])[-1]["role"] == "assistant"
        needs_one = how.one_space and is_begun and re.match(r"[A-Za-z:]", prompt[-1:])
        return how.delimiter + how.bare(answer) if needs_one else answer
    if prompter.encoder.chat:
        return how.bare(answer)
    is_repeated = how.delimiter == " " or prompt.endswith(how.delimiter)
    if how.one_space and (is_repeated or item["shots"]):
        return how.after_example(prompt, answer)
    return how.delimiter + answer


def _questions(item: Row, letters: bool) -> list[tuple[Row, list[str]]]:
    """Each prompt of an item, with the texts that are scored after it."""
    if item["continuation"] is None:
        choices = LETTERS[: len(item["choices"])] if letters else item["choices"]
        return [(item, choices or item["targets"][:1])]
    *earlier, last = json.loads(item["messages"])
    messages = ([*earlier, last | {"content": last["content"] + c}] for c in item["choices"])
    return [(item | {"messages": json.dumps(m)}, [item["continuation"]]) for m in messages]


def _endings(
    encoder: Encoder, prompts: list[Prompt], texts: list[list[str]]
) -> Iterator[list[tuple[int, list[int]]]]:
    """For each continuation of each prompt, how many of its ids merge into it, and its own ids.

    The ids are those of prompt and continuation tokenised together. The prompt's last words
    stand in for all of it, provided that they tokenise as they did in the whole.
    """
    tails = []
    for prompt, own in zip(prompts, texts, strict=True):
        tail = prompt.text[-_TAIL_CHARACTERS:]
        tails += [tail.rstrip(), *(tail + text for text in own)]
    encoded = iter(encoder.plain(tails))
    for prompt, own in zip(prompts, texts, strict=True):
        alone, *joined = islice(encoded, 1 + len(own))
        if len(alone) < 2 * _TAIL_TOKENS or alone[-_TAIL_TOKENS:] != prompt.tokens[-_TAIL_TOKENS:]:
            alone, joined = prompt.tokens, encoder.encode([prompt.text + text for text in own])
        shared = [shared_length(alone, ids) for ids in joined]
        yield [(len(alone) - count, ids[count:]) for count, ids in zip(shared, joined, strict=True)]


def windows(items: Sequence[Row], encoder: Encoder, window: int) -> Iterator[list[Draft]]:
    """Score every token once, `window` at a time. The last window reaches back to be full."""
    texts = [json.loads(item["messages"])[0]["content"] for item in items]
    for item, text, ids in zip(items, texts, encoder.plain(texts), strict=True):
        if not ids:
            raise EvalmakeError(f"item {item['id']} has no text to score")
        tokens, drafts = [encoder.start_id, *ids], list[Draft]()
        for first in range(1, len(tokens), window):
            end = min(first + window, len(tokens))
            begin = max(end - window - 1, 0)
            prompt = Prompt("" if drafts else text, [])
            drafts.append(Draft(prompt, tokens[begin:end], Decoding(start=first - begin)))
        yield drafts
