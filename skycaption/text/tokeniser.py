"""The tokeniser that captions and queries share."""

import re
import unicodedata
from typing import TypeAlias

Sentence: TypeAlias = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+")
# Marks, such as the vowels of Hindi and Thai, are no letters to `re`, so this says what parts words instead.
_SPOKEN = re.compile(r"[^\s!-/:-@\[-`{-~\u00a1\u00bf\u2010-\u2027]+(?:'[^\W_]+)*")
_APOSTROPHES = str.maketrans("", "", "'\u2019")


def tokenise(text: str) -> list[str]:
    """The words of a sentence, whatever its letter case, punctuation and spacing."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().translate(_APOSTROPHES))


def as_spoken(text: str) -> str:
    """The same words for a network that reads many languages, to which "d'eau" is not "deau"."""
    return " ".join(_SPOKEN.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")))


def word_set(text: str) -> frozenset[str]:
    return frozenset(tokenise(text))
