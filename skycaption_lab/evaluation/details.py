"""Queries about counts, colours and relations, drawn by rule from a split's own captions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from skycaption.text.phrases import details_of
from skycaption.text.tokeniser import Sentence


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
            for detail in details_of(sentence):
                found[detail].add(row)
    queries = []
    for (kind, thing), group in groupby(sorted(found), key=lambda detail: detail[:2]):
        phrases = {phrase: frozenset(found[kind, thing, phrase]) for *_, phrase in group}
        for phrase, relevant in phrases.items():
            rivals = frozenset() if kind == "relations" else frozenset().union(*phrases.values()) - relevant
            if len(relevant) >= least and (rivals or kind == "relations"):
                queries.append(JudgedQuery(phrase, kind, relevant, rivals))
    return queries
