"""Picking the counts, colours and relations out of an English caption, by rule."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from skycaption.text.opposites import COLOUR_WORDS, COUNT_WORDS
from skycaption.text.tokeniser import Sentence, word_set

_RELATIONS = word_set("near around beside over between next surrounded across")
_QUALIFIERS = word_set(
    "a an the some many several few lots piece pieces large big small long huge dark light different of same"
)
_LINKS = word_set("is are to by")
_BREAKS = word_set(
    "and or with in on at it its this that there which while has have from for as into along through near"
    " stand stands lie lies sit sits side sides parked located built planted arranged scattered surround surrounds"
)
_NOT_NOUNS = COUNT_WORDS | COLOUR_WORDS | _RELATIONS | _QUALIFIERS | _LINKS | _BREAKS


class Detail(NamedTuple):
    """Such as ("counts", "tennis courts", "two tennis courts") or ("relations", "pond", "trees around pond")."""

    kind: str
    thing: str
    phrase: str


def details_of(sentence: Sentence) -> Iterator[Detail]:
    for position, word in enumerate(sentence):
        before, after = sentence[:position], sentence[position + 1 :]
        if word in COUNT_WORDS and (thing := _noun(after, skipping=_QUALIFIERS - {"of"} | COLOUR_WORDS)):
            yield Detail("counts", " ".join(thing), " ".join((word, *thing)))
        elif word in COLOUR_WORDS and (thing := _noun(after, skipping=frozenset())):
            yield Detail("colours", " ".join(thing), " ".join((word.replace("grey", "gray"), *thing)))
        elif word in _RELATIONS:
            passed_over = _QUALIFIERS | COLOUR_WORDS | COUNT_WORDS | _LINKS
            subject, thing = _noun(before[::-1], passed_over)[::-1], _noun(after, passed_over)
            relation = {"next": "next to", "surrounded": "surrounded by"}.get(word, word)
            if subject and thing:
                yield Detail("relations", " ".join(thing), " ".join((*subject, relation, *thing)))


def _noun(words: Sentence, skipping: frozenset[str]) -> Sentence:
    start = len(list(takewhile(skipping.__contains__, words)))
    return tuple(takewhile(lambda word: word not in _NOT_NOUNS, words[start:]))
