"""Pages for scoring retrieval: each has one image's captions among the sentences of a real article.

No real page is as sure to describe its image, so these pages favour retrieval.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer

from gateway.describe.equations import STOP_WORDS
from gateway.describe.page_text import Page, sentences
from gateway.describe.providers.base import Found, Provider, Search
from skycaption.errors import InvalidInputError
from skycaption.text.tokeniser import tokenise
from skycaption.values import Pixels
from skycaption_lab.evaluation.describing.data import CaptionsRow, PageRow

_ARTICLE_SENTENCES = 10


def page_name(row: CaptionsRow) -> str:
    return f"{Path(row.image).stem}.html"


def construct(rows: Sequence[CaptionsRow], articles: Sequence[PageRow], seed: int) -> list[Page]:
    """The first caption is the figure's. The others lie at random in a run of an article's sentences."""
    texts = [text for article in articles if (text := sentences(article.text.splitlines()))]
    if not texts:
        raise InvalidInputError("The saved pages have no text to construct pages from. Give each its 'text'.")
    pages = []
    for row in rows:
        chance = random.Random(f"{seed} {page_name(row)}")
        article = chance.choice(texts)
        start = chance.randrange(max(len(article) - _ARTICLE_SENTENCES, 1))
        first, *others = (" ".join(caption.split()) for caption in row.captions)
        body = [*article[start : start + _ARTICLE_SENTENCES], *filter(tokenise, others)]
        chance.shuffle(body)
        pages.append(Page(page_name(row), tuple(filter(tokenise, [first])), tuple(body)))
    return pages


def save_page(page: Page, picture: Pixels, folder: Path) -> None:
    """As a browser would save it, for the local provider to read."""
    image = Path(page.name).with_suffix(".png")
    Image.fromarray(picture).save(folder / image, compress_level=0)
    figure = (
        f'<figure><img src="{escape(image.name)}"><figcaption>{escape(" ".join(page.captions))}</figcaption></figure>'
    )
    paragraphs = "".join(f"<p>{escape(sentence)}</p>" for sentence in page.text)
    html = f'<html><head><meta charset="utf-8"></head><body><article>{figure}{paragraphs}</article></body></html>'
    (folder / page.name).write_text(html, encoding="utf-8")


class KeywordSearch:
    """Stands in for a search engine over pages that have no images: the pages nearest the keywords by TF-IDF."""

    name = "keywords"
    takes_image = False
    takes_keywords = True

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages
        self._weighing = TfidfVectorizer(analyzer=_search_words)
        self._weights = self._weighing.fit_transform(" ".join(page.sentences) for page in pages)

    def find(self, search: Search) -> Found:
        scores = (self._weights @ self._weighing.transform([search.keywords]).T).toarray()[:, 0]
        best = np.argsort(-scores, kind="stable")[: search.pages]
        return Found([self._pages[row] for row in best if scores[row] > 0], search.keywords)


@dataclass
class Without:
    """A provider that never finds one page: the query's own."""

    provider: Provider
    page: str

    def __post_init__(self) -> None:
        self.name = self.provider.name
        self.takes_image = self.provider.takes_image
        self.takes_keywords = self.provider.takes_keywords

    def find(self, search: Search) -> Found:
        found = self.provider.find(replace(search, pages=search.pages + 1))
        return replace(found, pages=[page for page in found.pages if page.name != self.page][: search.pages])


def _search_words(text: str) -> list[str]:
    """Of the stop words, a web search engine still heeds those that say where a thing is."""
    return [word for word in tokenise(text) if word not in STOP_WORDS or word in ("on", "in", "under", "above", "with")]
