"""Splitting a question about change into the thing, and what is said to have happened to it.

A text model would look for buildings that look new, on each date.
"""

import re
from typing import NamedTuple

from skycaption.text.tokeniser import tokenise

_APPEARED = re.compile(
    r"\b(new(?! (york|zealand|orleans|england|mexico))|recent|additional|extra|added|appear(ed|ing|s)?|appearance"
    r"|(?<!densely )built(?! up)|constructed|erected|installed|planted|dug|gain(ed|s)?|growth|increase[ds]?"
    r"|expan(ded|sion)|(construction|building|installation|planting) of"
    r"|nouve(aux?|l|lles?)|neue[mnrs]?|nuev[ao]s?)\b"
)
_VANISHED = re.compile(
    r"\b(demoli(shed|tions?)|remov(ed|als?)|(vanish|disappear)(ed|ing|ance)?|destr(oyed|uction)|razed|dismantled"
    r"|clear(ed|ance)|felled|logged|(cut|torn|pulled|knocked) down|filled in|lost|loss(es)?|gone|missing|former"
    r"|decrease[ds]?|no longer( there)?|disparue?s?|demolie?s?|abgerissene?n?|demolid[ao]s?)\b"
)
_CHANGED = re.compile(r"\b(chang(e[ds]?|ing)|differences?|different)\b")
_FILLER = (
    r"(?:what|whats|where|which|that|has|have|had|was|were|is|are|been|got|newly|recently|brand|just|and|or|of|in|to"
    r"|the|an?|any|all|anything|everything|things?)"
)
_ROUND_THE_THING = re.compile(rf"^(?:{_FILLER}\b ?)+|(?: {_FILLER})+$")
_SAID_IN_A_WORD = {
    "deforestation": "trees lost",
    "reforestation": "new trees",
    "afforestation": "new trees",
    "construction": "new buildings",
    "new construction": "new buildings",
    "new development": "new buildings",
    "demolition": "buildings lost",
    "demolitions": "buildings lost",
}


class ChangeWords(NamedTuple):
    """`thing` is empty if none is named. With neither `appeared` nor `vanished`, or with both, either is wanted."""

    thing: str
    appeared: bool
    vanished: bool


def read_change(text: str) -> ChangeWords:
    words = " ".join(tokenise(text))
    rest, appeared = _APPEARED.subn("", _SAID_IN_A_WORD.get(words, words))
    rest, vanished = _VANISHED.subn("", rest)
    rest, changed = _CHANGED.subn("", rest)
    if not (appeared or vanished or changed):
        return ChangeWords(words, appeared=False, vanished=False)
    return ChangeWords(_ROUND_THE_THING.sub("", " ".join(rest.split())), bool(appeared), bool(vanished))
