"""Putting what the cells show into words."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from captioner_svc.captions.tags import Tag, Tags
from skycaption.captions import CaptionKind
from skycaption.model.config import CaptionsConfig
from skycaption.text.opposites import SPELT
from skycaption.text.tokeniser import Sentence, tokenise, word_set
from skycaption.values import GeneratedCaption

BLANK = GeneratedCaption("a blank picture", 1.0, CaptionKind.SUMMARY)
_NO_GROUND = "something other than ground"
_COUNTING = frozenset([*SPELT.values(), "another", "pair"])
_NO_ENDINGS = word_set(
    "a an the some many several and with of in on at to by near beside around next is are surrounded"
)


def summarise(seen: Tags, config: CaptionsConfig) -> list[GeneratedCaption]:
    """The summary, and then its parts, which carry all the weight of its words."""
    if seen.overhead < 1 - config.likely:
        return [GeneratedCaption(_NO_GROUND, round(1 - seen.overhead, 3), CaptionKind.SUMMARY)]
    names = [each.name for each in seen.cover]
    text = "open water" if names == ["water"] else _listed(names)
    if seen.things:
        text += f" with {_listed([each.name for each in seen.things])}"
    chance = seen.overhead * min(each.chance for each in (*seen.cover, *seen.things))
    covered = sum(each.share for each in seen.cover)
    return [
        GeneratedCaption(text, round(chance, 3), CaptionKind.SUMMARY, weight=0.0),
        *(_part(each, CaptionKind.THING, config.thing_weight) for each in seen.things),
        *(_part(each, CaptionKind.COVER, each.share / covered) for each in seen.cover),
    ]


def _part(seen: Tag, kind: CaptionKind, weight: float) -> GeneratedCaption:
    return GeneratedCaption(seen.name, round(seen.chance, 3), kind, round(weight, 2), np.packbits(seen.where).tobytes())


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


class Claims:
    """Tells whether a sentence names only what may be there. A word names something if a known phrase ends in it."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._names = {_singular(tokenise(phrase)[-1]) for phrase in phrases}

    def borne_out(self, sentence: Sentence, possible: Iterable[str]) -> bool:
        allowed = set().union(*map(_words_of, possible))
        return self._names.intersection(map(_singular, sentence)) <= allowed

    def is_loose(self, sentence: Sentence) -> bool:
        """Whether it counts things, as "a tennis court and a tennis court" does, or breaks off."""
        named = [word for word in map(_singular, sentence) if word in self._names]
        counts = len(set(named)) < len(named) or not _COUNTING.isdisjoint(sentence)
        return counts or not sentence or sentence[-1] in _NO_ENDINGS


@cache
def _words_of(phrase: str) -> frozenset[str]:
    return frozenset(map(_singular, tokenise(phrase)))


def _singular(word: str) -> str:
    """The same for a word and its regular plural, which is all that is asked of it."""
    return word.rstrip("esy").removesuffix("i") or word
