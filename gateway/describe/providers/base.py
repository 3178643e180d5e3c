"""What every provider is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from gateway.describe.engine import Engine
from gateway.describe.page_text import Page, UnusableError
from skycaption.client.results.descriptions import SkippedPage
from skycaption.client.setups import PHOTO_SIDE
from skycaption.errors import UnreadableImageError
from skycaption.imagery import decode_image
from skycaption.values import Pixels, Vector

# Anything smaller is an icon or a tracking pixel.
_LEAST_SIDE = 48


@dataclass(frozen=True)
class Search:
    """For at most `pages` pages, with `seconds` to spend on the network. The keywords may be empty."""

    engine: Engine
    photo: Pixels
    keywords: str
    pages: int
    seconds: float

    @cached_property
    def vector(self) -> Vector:
        vector: Vector = self.engine.picture_vectors([self.photo])[0]
        return vector


@dataclass(frozen=True, slots=True)
class Found:
    """Pages that have text, the likeliest first, and the keywords that led to them."""

    pages: Sequence[Page]
    keywords: str
    skipped: Sequence[SkippedPage] = ()


class Provider(Protocol):
    name: str
    takes_image: bool
    takes_keywords: bool

    def find(self, search: Search) -> Found:
        """Raises `UnusableError` if the provider as a whole fails. A single page's failure is in `skipped`."""


def picture_of(file: bytes) -> Pixels:
    try:
        with decode_image(file) as reader:
            if min(reader.size) < _LEAST_SIDE:
                raise UnusableError("its image is too small")
            return reader.picture(max_side=PHOTO_SIDE)
    except UnreadableImageError:
        raise UnusableError("its image is not a sound JPEG, PNG or WebP") from None
