"""The names of things that are counted. Singular, plural and near synonyms are one query."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from skycaption.text.tokeniser import tokenise

_LEADING = frozenset({"a", "an", "the", "all", "every", "each", "any"})
# The noun that is counted stands before the first of these.
_LINKS = frozenset({"of", "in", "on", "at", "with", "near", "by", "beside", "along", "under", "over", "for", "next"})
_UNCHANGED = frozenset({"aircraft", "cattle", "people", "sheep", "debris"})


class Name(NamedTuple):
    """`kind` is the listed kind that the words are just a name for. The lengths are zero if they are not known."""

    singular: str
    plural: str
    kind: str = ""
    usual_metres: float = 0.0
    most_metres: float = 0.0
    least_metres: float = 0.0


@cache
def listed() -> dict[str, Any]:
    """kinds.toml"""
    return tomllib.loads(files(__package__).joinpath("kinds.toml").read_text(encoding="utf-8"))


def name_of(text: str) -> Name:
    """Words such as "red car" are no listed kind, and have the size of the kind that they end in."""
    words = tokenise(text)
    while len(words) > 1 and words[0] in _LEADING:
        words = words[1:]
    end = next((at for at, word in enumerate(words) if at and word in _LINKS), len(words))
    noun, rest = _inflected(words[:end], _singular), words[end:]
    kinds = _kinds()
    if kind := kinds.get(" ".join(noun + rest)):
        noun, rest = kind.split(), []
    like = next(filter(None, (kinds.get(" ".join(noun[start:])) for start in range(len(noun)))), None)
    usual, most = listed()["objects"][like]["metres"] if like else (0.0, 0.0)
    # A toy car is no car.
    least = listed()["objects"][kind].get("least", 0.0) if kind else 0.0
    plural = " ".join(_inflected(noun, _plural) + rest)
    return Name(" ".join(noun + rest), plural, kind or "", usual, most, least)


def look_alikes(kind: str) -> list[str]:
    return sorted({other for group in listed()["look_alikes"] if kind in group for other in group} - {kind})


def cover_of(text: str) -> str | None:
    """The listed kind of cover that the words are just a name for."""
    return _covers().get(name_of(text).singular)


def parts_of(cover: str | None) -> list[str]:
    """The plain kinds that make up a listed kind of cover."""
    return list(listed()["cover"][cover].get("parts", [cover])) if cover else []


@cache
def _covers() -> dict[str, str]:
    kinds = listed()["cover"].items()
    return {name_of(name).singular: kind for kind, facts in kinds for name in (kind, *facts.get("names", ()))}


@cache
def _kinds() -> dict[str, str]:
    return {name: kind for kind, facts in listed()["objects"].items() for name in (kind, *facts.get("names", ()))}


def _inflected(words: list[str], change: Callable[[str], str]) -> list[str]:
    return [*words[:-1], *(word if word in _UNCHANGED else change(word) for word in words[-1:])]


def _singular(word: str) -> str:
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    return re.sub(r"(?:(?<=[cs]h|ss)|(?<=x)|(?<=bus))es$|(?<![su])s$", "", word)


def _plural(word: str) -> str:
    return re.sub(r"(?<![aeiou])y$", "ie", word) + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")
