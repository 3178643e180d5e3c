"""Queries about counts, colours and relations, drawn by rule from a split's own captions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from skycaption.model.examples import Sentence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COUNTS = _words("one two three four five six seven eight")
_COLOURS = _words("red orange yellow green blue purple pink brown black white gray grey")
_RELATIONS = _words("near around beside over between next surrounded across")
_QUALIFIERS = _words(
    "a an the some many several few lots piece pieces large big small long huge dark light different of same"
)
_LINKS = _words("is are to by")
_BREAKS = _words(
    "and or with in on at it its this that there which while has have from for as into along through near"
    " stand stands lie lies sit sits side sides parked located built planted arranged scattered surround surrounds"
)
_NOT_NOUNS = _COUNTS | _COLOURS | _RELATIONS | _QUALIFIERS | _LINKS | _BREAKS


@dataclass(frozen=True, slots=True)
class JudgedQuery:
    """A sentence to search for, the rows of the pictures that count as right, and of those that say otherwise."""

    text: str
    kind: str
    relevant: frozenset[int]
    rivals: frozenset[int] = frozenset()


def detail_queries(captions: Sequence[Sequence[Sentence]], least: int = 5) -> list[JudgedQuery]:
    """Phrases such as "two tennis courts", "red roofs" and "trees around pond" that `least` pictures' captions hold.

    A count or colour is kept only if the same thing also occurs with another, so that naming the thing is not enough.
    """
    found: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    for row, sentences in enumerate(captions):
        for sentence in sentences:
            for detail in _details(sentence):
                found[detail].add(row)
    queries = []
    for (kind, thing), group in groupby(sorted(found), key=lambda detail: detail[:2]):
        phrases = {phrase: frozenset(found[kind, thing, phrase]) for *_, phrase in group}
        for phrase, relevant in phrases.items():
            rivals = frozenset() if kind == "relations" else frozenset().union(*phrases.values()) - relevant
            if len(relevant) >= least and (rivals or kind == "relations"):
                queries.append(JudgedQuery(phrase, kind, relevant, rivals))
    return queries


def _details(sentence: Sentence) -> Iterator[tuple[str, str, str]]:
    """The kind, the thing and the phrase of each detail."""
    for position, word in enumerate(sentence):
        before, after = sentence[:position], sentence[position + 1 :]
        if word in _COUNTS and (thing := _noun(after, skipping=_QUALIFIERS - {"of"} | _COLOURS)):
            yield "counts", " ".join(thing), " ".join((word, *thing))
        elif word in _COLOURS and (thing := _noun(after, skipping=frozenset())):
            yield "colours", " ".join(thing), " ".join((word.replace("grey", "gray"), *thing))
        elif word in _RELATIONS:
            passed_over = _QUALIFIERS | _COLOURS | _COUNTS | _LINKS
            subject, thing = _noun(before[::-1], passed_over)[::-1], _noun(after, passed_over)
            relation = {"next": "next to", "surrounded": "surrounded by"}.get(word, word)
            if subject and thing:
                yield "relations", " ".join(thing), " ".join((*subject, relation, *thing))


def _noun(words: Sentence, skipping: frozenset[str]) -> Sentence:
    start = len(list(takewhile(skipping.__contains__, words)))
    return tuple(takewhile(lambda word: word not in _NOT_NOUNS, words[start:]))
