"""Splitting a sentence into what it asks for and what it rules out.

To a text model, "houses without a swimming pool" is a sentence about swimming pools.
"""

import re
import unicodedata
from typing import NamedTuple

from skycaption.text.opposites import COLOUR_WORDS
from skycaption.text.tokeniser import tokenise

_TOKEN = re.compile(r'["\u201c][^"\u201d]*["\u201d]|[^\s,;.:!?()"]+|[,;.:!?()]')
_IDIOM = re.compile(
    r"\b(not (only|just|far( away)?( from)?)|not? (more|less|fewer) than|no (, )?\d+|no mans land|with or without)\b"
)
_WITHOUT = r"without|lack(?:s|ing)?|except(?: for)?|excluding|other than|(?:free|devoid|clear) of|sans|ohne|sin"
_NO = r"no|not|neither|nor|(?:do|does|is|are|has|have)nt|(?:far|(?:far )?away) from|pas de|kein(?:e[mnrs]?)?"
_PLACE = r"near|close to|next to|beside|by|along|around|in|at|inside|among|surrounded by|covered (?:by|in|with)"
_LINK = r"but|and|with|that|which|where|while|mais|et|avec|aber|und|mit|pero|y|con|,"
_VERB = r"there|is|are|be|been|has|have|having|got|do|does|(?:show|contain)(?:s|ing)?"
_NEGATION = re.compile(
    rf"(?<!\S)(?:(?:{_LINK}|{_VERB}) )*(?:(?P<without>{_WITHOUT})|{_NO}) "
    rf"(?:(?:any|longer|yet|with|on|{_VERB}|{_PLACE}) )*(?=\w)"
)
_NOWHERE = re.compile(
    rf" (?:(?:on|{_PLACE}) (?:it|them|sight|view|top|all|the (?:picture|image|photo|tile))|nearby|visible)\b"
)
_LIST = re.compile(r" (?:, )?(?:or|and|ou|oder|ni|o) | , ")


class Wish(NamedTuple):
    """Both are plain words. `wanted` is empty if the sentence only rules things out."""

    wanted: str
    avoided: tuple[str, ...]


def read_wish(text: str) -> Wish:
    """Words in quotes or joined by hyphens, as in '"no parking" sign' and 'no-till field', rule nothing out."""
    wanted, avoided, rest = "", list[str](), _spaced(text)
    while negation := _NEGATION.search(rest):
        wanted += f" {rest[: negation.start()]}"
        rest = _NOWHERE.sub("", rest[negation.end() :])
        end = _end_of_scope(rest, over_and=bool(negation["without"]), leading=not _plain(wanted))
        # In "roofs that are not red", it is not all red things that are ruled out.
        avoided += [f"{each} {wanted}" if each in COLOUR_WORDS else each for each in _LIST.split(rest[:end].strip())]
        rest = rest[end:]
    if not avoided:
        return Wish(_plain(text), ())
    wanted = re.sub(rf"^(?:(?:on|{_PLACE}|{_LINK}) )+", "", _plain(f"{wanted} {rest}"))
    return Wish(wanted, tuple(dict.fromkeys(filter(None, map(_plain, avoided)))))


def _spaced(text: str) -> str:
    """Words and commas with a space between them. What must be read as it stands is joined into one word."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    spaced = " ".join("_".join(tokenise(token)) or "," for token in tokens)
    return _IDIOM.sub(lambda idiom: idiom[0].replace(" ", "_"), spaced)


def _end_of_scope(text: str, *, over_and: bool, leading: bool) -> int:
    """Where the things that are ruled out end: at a new clause, at a place, or at a comma that is no part of a list."""
    stops = rf" (?:(?:and|or|,) )*(?:but|with|that|which|where|while|mais|avec|aber|mit|pero|con|{_PLACE}) "
    stops += r"| and " * (not over_and) + r"| on " * leading
    found = (re.search(stops, text), re.search(rf" (?:or )?{_NEGATION.pattern}", text))
    end = min((each.start() for each in found if each), default=len(text))
    last_item = max((each.start() for each in re.finditer(r" (?:or|and) ", text[:end])), default=0)
    comma = text.find(" ,", last_item, end)
    return end if comma < 0 else comma


def _plain(text: str) -> str:
    return " ".join(tokenise(text))
