"""Wikimedia Commons, searched by keywords. Our own image vectors put the results in order, so the photo stays here."""

import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from gateway.describe.fetching import Site, Visit
from gateway.describe.page_text import Page, UnusableError, read_html, sentences, visible_text
from gateway.describe.providers.base import Found, Search, picture_of
from skycaption.client.results.descriptions import SkippedPage
from skycaption.values import Pixels

_QUERY = {
    "action": "query",
    "format": "json",
    "formatversion": 2,
    "generator": "search",
    "gsrnamespace": 6,
    "gsrlimit": 20,
    "prop": "imageinfo",
    "iiprop": "url|extmetadata",
    # One of the widths that Wikimedia keeps ready.
    "iiurlwidth": 250,
    "iiextmetadatafilter": "ImageDescription|ObjectName",
    "iiextmetadatalanguage": "en",
}
_SURPLUS = 1.5
_MOST_REPLIES = 8


class _Value(BaseModel):
    value: Any = None


class _ImageInfo(BaseModel):
    descriptionurl: str = Field(pattern=r"^https?://", max_length=4096)
    thumburl: str = ""
    # PHP writes an empty mapping as a list.
    extmetadata: dict[str, _Value] | list[Any] = {}

    def page(self) -> Page:
        fields = self.extmetadata if isinstance(self.extmetadata, dict) else {}
        values = (fields[name].value for name in ("ImageDescription", "ObjectName") if name in fields)
        texts = [
            visible_text(read_html(f"<html><body>{each}</body></html>")) for each in values if isinstance(each, str)
        ]
        if not (captions := sentences(texts)):
            raise UnusableError("it has no description")
        return Page(self.descriptionurl, captions)


class _File(BaseModel):
    index: int = 0
    imageinfo: list[_ImageInfo] = []


class _Results(BaseModel):
    pages: list[_File] = []


class _Problem(BaseModel):
    code: str = ""
    info: str = ""


class _Reply(BaseModel):
    query: _Results = _Results()
    error: _Problem | None = None
    following: dict[str, str | int] = Field(default={}, alias="continue")


class Commons:
    name = "commons"
    takes_image = False
    takes_keywords = True

    def __init__(self, site: Site) -> None:
        self._site = site
        # Wikimedia asks each client for one request at a time.
        self._turn = threading.Lock()

    def find(self, search: Search) -> Found:
        if not search.keywords:
            raise UnusableError("it needs keywords, and no object was found")
        visit = Visit(self._site, search.seconds)
        if not self._turn.acquire(timeout=visit.seconds_left):
            raise UnusableError("other searches are using it")
        pages: list[Page] = []
        pictures: list[Pixels] = []
        skipped = []
        try:
            for file in list(islice(_files(visit, search.keywords), round(_SURPLUS * search.pages))):
                try:
                    page = file.page()
                    pictures.append(picture_of(visit.get(file.thumburl, ("image/",))))
                    pages.append(page)
                except UnusableError as error:
                    skipped.append(SkippedPage(file.descriptionurl, str(error)))
        finally:
            self._turn.release()
        likeness = search.engine.picture_vectors(pictures) @ search.vector if pictures else np.empty(0)
        return Found(
            [pages[row] for row in np.argsort(-likeness, kind="stable")[: search.pages]], search.keywords, skipped
        )


def _files(visit: Visit, keywords: str) -> Iterator[_ImageInfo]:
    """In the search's own order. Those that came before a later reply failed still count."""
    following: dict[str, str | int] = {}
    seen: set[str] = set()
    for _ in range(_MOST_REPLIES):
        try:
            reply = _ask(visit, {**following, **_QUERY, "gsrsearch": f"{keywords} filetype:bitmap"})
        except UnusableError:
            if seen:
                return
            raise
        for file in sorted(reply.query.pages, key=lambda each: each.index):
            if file.imageinfo and file.imageinfo[0].descriptionurl not in seen:
                seen.add(file.imageinfo[0].descriptionurl)
                yield file.imageinfo[0]
        if not (following := reply.following):
            return


def _ask(visit: Visit, query: dict[str, Any]) -> _Reply:
    answer = visit.call(query)
    if answer.status != 200:
        raise UnusableError(f"it answered HTTP {answer.status}")
    try:
        reply = _Reply.model_validate_json(answer.body)
    except ValidationError:
        raise UnusableError("its reply is not that of the MediaWiki API") from None
    if reply.error:
        raise UnusableError(f"{reply.error.code}: {reply.error.info}"[:200])
    return reply
