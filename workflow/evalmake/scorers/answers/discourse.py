"""The parts of a response that are not its answer: run-ons, retractions, checks and sign-offs."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from evalmake.scorers.answers import markup
from evalmake.scorers.answers.vocabulary import said

EDGE_CHARS = 3000
END_OF_TURN = re.compile(
    r"<\|(?:im_end|endoftext|end_of_text|eot_id)\|>|<[｜|]end▁of▁sentence[｜|]>|<end_of_turn>|<eos>|</s>"
)
STRUCK = re.compile(r"~~[^~\n]{1,300}~~")
_HEADING = rf"(?:Question|Q|Problem|Exercise|Passage|Human|User|USER|{said('question')})"
NEXT_QUESTION = re.compile(
    rf"\n[#* ]{{0,6}}(?:{_HEADING}(?: ?\d{{1,3}})?[* ]{{0,3}}:|\[Question\]|Instruction:)"
    r"|(?<=[.\d]) ?(?:Question|Q|Human):|(?<=\.)You are an AI|\nThe following are multiple"
    # A question without a heading shows itself by its bare options and its own answer.
    r"|\n(?![^\n]{0,300}(?i:let|option|wait|check|why))[^\n]{10,600}\n\(?A[.)] [^\n]{1,200}"
    r"(?:\n\(?[B-J][.)] [^\n]{1,200}){1,9}\nAnswer:"
)
PREAMBLE = re.compile(
    r"\W{0,6}(?:sure|okay|ok|certainly|of course|great|good question|alright|well|hmm"
    r"|let(?:'s| me| us)"
    r"|here(?:'s| is| are)|happy to|I(?:'ll| will| can help))\b",
    re.IGNORECASE,
)
# Words that may stand before an answer without changing it: "it is probably Paris".
# The last few count only in lower case, since they also open names: "Simply Red".
ADVERB = (
    r"(?:(?i:therefore|thus|hence|clearly|indeed|actually|definitely|certainly|obviously|probably"
    r"|most likely|likely|in fact|of course)|(?-i:then|simply|just|still))"
)
OPENING_ADVERB = re.compile(rf"^ ?{ADVERB},? ")
# A last line that only leads up to what follows: a heading, a step's title or a plan.
LEAD_UP = re.compile(
    r"[#*_ ]{0,8}Step \d{1,2}\b[^\d=\n]{0,60}|#{1,6} (?:Solution|Analysis|Reasoning)\W{0,3}"
    r"|(?:Let(?:'s| me| us)|(?:First, )?(?:[Ww]e|I) (?:need to|will))"
    r" (?:think|work|solve|restate|re-?read|read|break|analy[sz]e|go through|start|begin)"
    r"[^\d=\n]{0,80}"
)
_FAULT = r"(?:wrong|incorrect|a mistake|not (?:quite )?(?:right|correct))"
RETRACTION = re.compile(
    r"\b(?:[Ww]ait|[Aa]ctually|[Hh]mm+|[Oo]ops|[Ss]orry|[Hh]old on|[Nn]o|[Bb]ut)[,.!…—: -]{1,5}"
    r"(?:no[,.!](?! (?:that|it)(?:'s| is| was) (?:right|correct|fine))"
    rf"|th(?:at|is)(?:'s| is| was) {_FAULT}|that (?:can't be|isn't|doesn't (?:seem|look)) right"
    r"|I (?:forgot|missed|mis[a-z]{4,10}|overlooked|double.counted|was wrong))"
    r"|\bI (?:made|have made) an? (?:\w{1,12} )?(?:mistake|error)\b(?!\?)(?<!if I made a mistake)"
    r"|\b[Ss]cratch that|\b[Oo]n (?:reflection|second thought)|\bMy (?:mistake|bad)\b"
    rf"|{said('retracts')}"
)
AFTERTHOUGHT = re.compile(
    r"(?:\n|(?<=[.!。]) ?)[#*_( -]{0,6}"
    r"(?:(?:(?:Quick |Sanity |Double[- ])?[Cc]heck|Verif(?:y|ication)"
    rf"|Note|Confidence|Sources?|{said('check')})[*_ ]{{0,2}}[:\n]|Note that"
    r"|(?:To|Let me|Let's|We can|You can) (?:verify|double-check|confirm"
    r"|check(?=[:,.]| (?:this|that|it|by|our|my|the answer)\b)))"
)
CONCLUSION = re.compile(r"(?:\n|[.!] )\W{0,4}(?:Therefore|Thus|Hence|So|In conclusion)\b")
SIGN_OFF = re.compile(
    r"(?:\n|(?<=[.!]) )\W{0,4}(?:(?:Please )?[Ll]et me know|(?:I )?[Hh]ope (?:this|that|it)"
    r"|Feel free|If you (?:have|need|want|would|'d)|If you'd|Would you like|Do you want)"
)
GIVING_UP = re.compile(
    r"\b(?:cannot|can't|can not|unable to|impossible to|not possible to|no way to|not able to) "
    r"(?:be )?(?:determin|solv|answer|calculat|comput|tell|say|work|know|help|assist|provide|find)"
    r"|\b(?:don't|do not) know|\b(?:not|n't have|not have) enough information|\bno idea"
    r"|\binsufficient (?:information|data)"
    r"|\b(?:need|provide) (?:more|additional) (?:information|details)"
    rf"|{said('gives_up')}",
    re.IGNORECASE,
)
GOING_ON = re.compile(r"=|\b(?:so|therefore|thus|hence|assum\w+|guess|estimate)\b", re.IGNORECASE)


def own_turn(response: str) -> str:
    """A response up to the token that ends it, folded, and without what it struck out."""
    turn = next((part for part in END_OF_TURN.split(response, 2) if part.strip()), "")
    return STRUCK.sub("", markup.fold(turn)).strip()


def before_questions(text: str) -> Iterator[str]:
    """What precedes each of the first few questions, which a base model goes on to invent."""
    for question in islice(NEXT_QUESTION.finditer(text), 3):
        own = text[: question.start()].rstrip()
        introduces = own.rstrip("*").endswith(":") or (PREAMBLE.match(own) and "\n" not in own)
        last_line = own.rpartition("\n")[2]
        if LEAD_UP.fullmatch(last_line) and not re.search(r"(?i)answer|boxed", own):
            continue  # The response restates its own question here.
        if not introduces or re.search(r"answer is|=", own):
            yield own


def after_retraction(text: str, start: int) -> str | None:
    """The text from the last place after `start` that takes an answer back."""
    for retraction in deque(RETRACTION.finditer(text, start), 1):
        return text[retraction.start() :]
    return None


def endings(text: str) -> list[str]:
    """Where a conclusion may stand, likeliest first. There is none if the text gives up."""
    end = markup.before(SIGN_OFF, _last_characters(text)).rstrip()
    while end.endswith("?"):
        stops = [stop.end() for stop in markup.SENTENCE_END.finditer(end, 0, len(end) - 1)]
        end = end[: stops[-1]].rstrip() if stops else ""
    for refusal in deque(GIVING_UP.finditer(end), 1):
        if not GOING_ON.search(end, refusal.end()):
            return []
    check = AFTERTHOUGHT.search(end)
    if check and not CONCLUSION.search(end, check.end()):
        return [end[: check.start()].rstrip(), end]
    return [end] if end else []


def _last_characters(text: str) -> str:
    """The end of a text, starting between two words so that no number is cut in half."""
    if len(text) <= EDGE_CHARS:
        return text
    end = text[-EDGE_CHARS:]
    gap = re.search(r"[\s。]", end)
    return end[gap.end() :] if gap else ""
