"""The paper's choice of a page and of a sentence in it: equations 1 to 3 of Birmingham and Muscat (2017)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gateway.describe.page_text import Page
from skycaption.client.results.descriptions import Quote
from skycaption.text.tokeniser import tokenise

STOP_WORDS = frozenset(
    tokenise(
        """
        a an the this that these those some any each every all both no not other such own same more most few
        i me my we us our you your he him his she her it its they them their who whom whose which what
        am is are was were be been being have has had do does did can could will would shall should may might must
        and or but nor if so as than then because while until when where why how there here now only just also very too
        of to for from by with in on at into onto up down out off over under above below about between through
        before after during against again once don't didn't doesn't isn't i'm that's
        """
    )
)


def distribution(sentences: Iterable[str]) -> dict[str, float]:
    """Each word's share of all but the stop words, the likeliest first and else in order of appearance."""
    counts = Counter(word for sentence in sentences for word in tokenise(sentence) if word not in STOP_WORDS)
    total = counts.total()
    return {word: count / total for word, count in counts.most_common()}


def page_score(page: Page, overall: Mapping[str, float], top_words: int) -> float:
    """Equation 1: the sum of P(word | page) P(word | all pages) over the page's `top_words` likeliest words."""
    return sum(chance * overall[word] for word, chance in list(distribution(page.sentences).items())[:top_words])


def sentence_score(sentence: str, overall: Mapping[str, float]) -> float:
    """Equation 2: the sum of P(word | all pages) over the sentence's words."""
    return sum(overall.get(word, 0) for word in tokenise(sentence))


def weighted_score(sentence: str, overall: Mapping[str, float], areas: Mapping[str, float]) -> float:
    """Equation 3: as equation 2, with each word weighted by the area of the objects that it names."""
    return sum(overall.get(word, 0) * areas.get(word, 0) for word in tokenise(sentence))


def choose(pages: Sequence[Page], areas: Mapping[str, float], top_words: int) -> list[Quote]:
    """The best page's sentences, best first.

    Equation 3 gives zero to a sentence that names no object, so equation 2 breaks its ties, and is the score where
    no sentence names one.
    """
    overall = distribution(sentence for page in pages for sentence in page.sentences)
    best = max(pages, key=lambda page: page_score(page, overall, top_words))
    scores = {each: (weighted_score(each, overall, areas), sentence_score(each, overall)) for each in best.sentences}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    shown = 0 if scores[ranked[0]][0] else 1
    return [Quote(sentence, best.name, scores[sentence][shown]) for sentence in ranked]
