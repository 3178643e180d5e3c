"""Other ways to spell a word that the table lacks."""

from collections.abc import Iterator
from string import ascii_lowercase

_ENDINGS = (("ies", "y"), ("s", ""), ("es", ""), ("ing", ""), ("ing", "e"), ("ed", ""), ("ed", "e"), ("ish", ""))
_SHORTEST_PART = 3


def stems(word: str) -> Iterator[str]:
    """What the word may be an inflection of."""
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(stem := word.removesuffix(ending) + replacement) >= _SHORTEST_PART:
            yield stem


def slips(word: str) -> Iterator[str]:
    """All that is one dropped, swapped, changed or added letter away."""
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail[1:]
            yield head + letter + tail


def halves(word: str) -> list[tuple[str, str]]:
    """The ways to read the word as a compound, the most even first."""
    cuts = sorted(range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1), key=lambda cut: abs(2 * cut - len(word)))
    return [(word[:cut], word[cut:]) for cut in cuts]
