"""The sentences of a web page: its main text, and what it says of its images."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import sentencex
import trafilatura
from lxml.etree import iterwalk
from lxml.html import HtmlElement

from skycaption.errors import SkycaptionError
from skycaption.text.tokeniser import tokenise

_MOST_CHARACTERS = 100_000
_LONGEST_SENTENCE = 1000
_MOST_IMAGES = 100
_BLOCKS = frozenset({"br", "cite", "div", "li", "p"})


class UnusableError(SkycaptionError):
    """A page, an image or a provider cannot be used just now. The message is the cause alone."""


@dataclass(frozen=True, slots=True)
class Page:
    """`name` is a URL, or a path within the local collection. `captions` are from figure captions and alt text."""

    name: str
    captions: tuple[str, ...]
    text: tuple[str, ...] = ()

    @classmethod
    def parse(cls, name: str, html: bytes, first: Iterable[str] = ()) -> Self:
        """`first` is what the page says of the image that it was found by."""
        tree = read_html(html)
        captions = sentences([*first, *(text for figure in figures(tree) for text in figure.texts)])
        page = cls(name, captions, sentences(main_text(tree).splitlines()))
        if not page.sentences:
            raise UnusableError("it has no text")
        return page

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.captions, *self.text)))


@dataclass(frozen=True, slots=True)
class Figure:
    """An image's `src`, with its figure's caption and its alt text, of which either may be missing."""

    source: str
    texts: tuple[str, ...]


def read_html(html: bytes | str) -> HtmlElement:
    # It would unpack a page that is a compressed file, and so pass the limit that the page was fetched under.
    tree = trafilatura.load_html(html, max_size=max(len(html), 1))
    if tree is None:
        raise UnusableError("it is not HTML")
    return tree


def main_text(tree: HtmlElement) -> str:
    """A paragraph a line, without menus, adverts and comments."""
    return (trafilatura.extract(tree, include_comments=False) or "")[:_MOST_CHARACTERS]


def figures(tree: HtmlElement) -> list[Figure]:
    found = []
    for image in tree.xpath("//img[not(ancestor::nav or ancestor::footer)]")[:_MOST_IMAGES]:
        captions = map(visible_text, image.xpath("ancestor::figure[1]/figcaption[1]"))
        texts = (text for text in (*captions, image.get("alt", "")) if tokenise(text))
        found.append(Figure(image.get("src", "").strip(), tuple(texts)))
    return found


def visible_text(element: HtmlElement) -> str:
    """With a line for each block, so that a photographer's credit does not run into the caption."""
    parts = []
    for event, each in iterwalk(element, events=("start", "end")):
        if event == "start":
            text = None if each.tag in ("script", "style") else each.text
        else:
            text = None if each is element else each.tail
        parts += ["\n" if each.tag in _BLOCKS else "", (text or "").replace("\n", " ")]
    return "".join(parts).strip()


def sentences(paragraphs: Iterable[str]) -> tuple[str, ...]:
    """The distinct sentences that have words."""
    lines = "\n".join(paragraphs)[:_MOST_CHARACTERS].splitlines()
    found = (sentence.strip() for line in lines for sentence in sentencex.segment("en", " ".join(line.split())))
    return tuple(dict.fromkeys(each for each in found if len(each) <= _LONGEST_SENTENCE and tokenise(each)))
