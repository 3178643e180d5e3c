"""The tokeniser that captions and queries share."""

import re
import unicodedata
from typing import TypeAlias

Sentence: TypeAlias = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+")
_APOSTROPHES = str.maketrans("", "", "'\u2019")


def tokenise(text: str) -> list[str]:
    """The words of a sentence, whatever its letter case, punctuation and spacing."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().translate(_APOSTROPHES))


def word_set(text: str) -> frozenset[str]:
    return frozenset(tokenise(text))
