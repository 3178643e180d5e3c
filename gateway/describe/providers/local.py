"""A folder of saved pages, searched by image and keywords with our own models. It never uses the network."""

import numpy as np
from numpy.typing import NDArray

from gateway.describe.page_text import Page, UnusableError
from gateway.describe.providers.base import Found, Search
from gateway.describe.providers.saved import SavedImage, SavedPages
from skycaption.client.results.descriptions import SkippedPage

_NEAREST_IMAGES = 300
_KEYWORDS_WEIGHT = 0.4


class Local:
    name = "local"
    takes_image = True
    takes_keywords = True

    def __init__(self, saved: SavedPages) -> None:
        self._saved = saved

    def find(self, search: Search) -> Found:
        best: dict[str, SavedImage] = {}
        for image in _ranked(self._saved.images(search.engine), search):
            best.setdefault(image.page, image)
        pages: list[Page] = []
        skipped = []
        for name, image in best.items():
            if len(pages) == search.pages:
                break
            try:
                pages.append(self._saved.page(image))
            except UnusableError as error:
                skipped.append(SkippedPage(name, str(error)))
        return Found(pages, search.keywords, skipped)


def _ranked(images: list[SavedImage], search: Search) -> list[SavedImage]:
    """By likeness to the photo. Keywords count by how the image looks, and by what the page says of it."""
    vectors = np.stack([image.vector for image in images])
    likeness = vectors @ search.vector
    rows = np.argsort(-likeness, kind="stable")[:_NEAREST_IMAGES]
    nearest = [images[row] for row in rows]
    scores = _standardised(likeness[rows])
    if search.keywords and search.engine.reads_text:
        scores += _KEYWORDS_WEIGHT * _standardised(vectors[rows] @ search.engine.text_vectors([search.keywords])[0])
    if search.keywords and (captioned := [row for row, image in enumerate(nearest) if image.captions]):
        distances = search.engine.distances(search.keywords, [nearest[row].captions[0] for row in captioned])
        scores[captioned] -= _KEYWORDS_WEIGHT * _standardised(distances)
    return [nearest[row] for row in np.argsort(-scores, kind="stable")]


def _standardised(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """In deviations from the mean, as the three measures have scales of their own, which differ by model."""
    return np.asarray((values - values.mean()) / max(float(values.std()), 1e-3), dtype=np.float64)
