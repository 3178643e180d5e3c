"""Our choice of a sentence: near the labels in words, near the photo in appearance, and better than the phrase."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from gateway.describe.engine import Engine
from gateway.describe.page_text import Page
from skycaption.client.results.descriptions import Quote
from skycaption.text.tokeniser import tokenise
from skycaption.values import Vector

_WORDS = range(4, 31)
_SENTENCES_A_PAGE = 150


@dataclass(frozen=True, slots=True)
class Ranking:
    """A sentence scores `cosine - wmd_weight * WMD`.

    It fits if its cosine with the photo is at least `least_cosine`, and above the phrase's by `margin`. A cosine is
    costly, so it is taken only for the `shortlist` nearest by WMD and the first captions of the `leading` pages.
    The three numbers were chosen on photos from COCO's train2017, which the reported figures leave out.
    """

    wmd_weight: float = 0.03
    margin: float = 0.0
    least_cosine: float = 0.05
    shortlist: int = 12
    leading: int = 4

    def rank(self, engine: Engine, pages: Sequence[Page], labels: str, photo: Vector) -> list[Quote]:
        """The shortlisted sentences, best first. With no labels, appearance alone decides."""
        sources: dict[str, str] = {}
        openings = []
        for page in pages:
            usable = list(islice(filter(_could_be_caption, page.sentences), _SENTENCES_A_PAGE))
            openings += usable[:1]
            sources |= {sentence: page.name for sentence in usable if sentence not in sources}
        if not sources:
            return []
        distances: dict[str, float] = {}
        if labels:
            distances = dict(zip(sources, engine.distances(labels, list(sources)).tolist(), strict=True))
            wanted = [*sorted(sources, key=distances.__getitem__)[: self.shortlist], *openings[: self.leading]]
        else:
            wanted = list(dict.fromkeys([*openings, *sources]))[: self.shortlist + self.leading]
        texts = list(dict.fromkeys(wanted))
        quotes = [
            Quote(text, sources[text], cosine - self.wmd_weight * distances.get(text, 0), cosine, distances.get(text))
            for text, cosine in zip(texts, (engine.text_vectors(texts) @ photo).tolist(), strict=True)
        ]
        return sorted(quotes, key=lambda quote: -quote.score)

    def best_fit(self, engine: Engine, quotes: Sequence[Quote], phrase: str | None, photo: Vector) -> Quote | None:
        to_beat = float(engine.text_vectors([phrase])[0] @ photo) + self.margin if phrase else -np.inf
        least = max(self.least_cosine, to_beat)
        return next((quote for quote in quotes if quote.cosine is not None and quote.cosine >= least), None)


def _could_be_caption(sentence: str) -> bool:
    return len(tokenise(sentence)) in _WORDS and not sentence.endswith(("?", ":"))
