"""Split English text into sentences, without NLTK's downloaded data."""

from functools import cache

from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

# Words that are also ordinary ones, such as "no", "sat" and "may", are left out.
_ABBREVIATIONS = """
    mr mrs ms dr prof rev fr sr jr st mt ft gen col lt maj capt sgt cpl pvt adm cmdr
    gov sen rep pres det insp supt inc corp co ltd bros dept univ ave blvd rd
    jan feb apr aug sep sept oct nov dec calif fla ariz colo conn mich okla tenn
    a.m p.m e.g i.e vs v cf approx ph.d u.s u.s.a u.k u.n e.u d.c l.a n.y n.j
"""


def sentences(text: str) -> list[str]:
    return list(_splitter().tokenize(text.strip()))


def sentence_lines(text: str) -> str:
    """The stripped text, with a line feed in place of the space between two sentences."""
    return "\n".join(sentences(text))


@cache
def _splitter() -> PunktSentenceTokenizer:
    """Punkt (Kiss and Strunk, 2006), with a list of abbreviations in place of its training."""
    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)
