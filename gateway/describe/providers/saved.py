"""The index of a folder of saved pages. It follows the folder, and looks at each image once."""

import logging
import os
import threading
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gateway.describe.engine import Engine
from gateway.describe.page_text import Page, UnusableError, figures, read_html, sentences
from gateway.describe.providers.base import picture_of
from gateway.describe.providers.vectors import VectorCache
from skycaption.errors import InvalidInputError
from skycaption.imagery.types import MAX_UPLOAD_BYTES, printable
from skycaption.values import Vector

_log = logging.getLogger(__name__)
_SUFFIXES = (".html", ".htm", ".xhtml")
_RECENT_PAGES = 256

_Stamps = tuple[tuple[int, int] | None, ...]


@dataclass(frozen=True, slots=True)
class SavedImage:
    """An image of a page, with the sentences that the page has for it. `page` is relative to the folder."""

    path: Path
    page: str
    captions: tuple[str, ...]
    vector: Vector


@dataclass(frozen=True, slots=True)
class _Indexed:
    """What was found in a page, which holds while none of the files that it was found in changes."""

    images: Sequence[SavedImage]
    files: Sequence[Path]
    stamps: _Stamps


class SavedPages:
    def __init__(self, folder: Path, cache: VectorCache) -> None:
        self._folder = folder.expanduser().resolve()
        self._cache = cache
        self._indexed: dict[Path, _Indexed] = {}
        self._updating = threading.Lock()
        self._parsed = lru_cache(_RECENT_PAGES)(self._parse)

    def images(self, engine: Engine) -> list[SavedImage]:
        """Of all the pages that are in the folder now. There is at least one."""
        with self._updating:
            paths = sorted(path for path in self._folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
            for path in self._indexed.keys() - set(paths):
                del self._indexed[path]
            for path in paths:
                known = self._indexed.get(path)
                if known is None or known.stamps != _stamps(known.files):
                    self._indexed[path] = self._index(path, engine)
            images = [image for path in paths for image in self._indexed[path].images]
        if not images:
            raise InvalidInputError(
                "The local collection has no page with an image of its own. Name a folder of .html files that were "
                "saved with their JPEG, PNG or WebP images, as a browser's 'Web page, complete' does."
            )
        return images

    def page(self, image: SavedImage) -> Page:
        return self._parsed(image.path, image.page, image.captions, _stamps([image.path]))

    def _parse(self, path: Path, name: str, captions: tuple[str, ...], _version: _Stamps) -> Page:
        return Page.parse(name, self._read(path), captions)

    def _index(self, path: Path, engine: Engine) -> _Indexed:
        name = printable(path.relative_to(self._folder).as_posix())
        files, stamps, images = [path], _stamps([path]), []
        try:
            found = figures(read_html(self._read(path)))
        except UnusableError as error:
            _log.warning("Skipped the saved page %s: %s.", name, error)
            found = []
        for figure in found:
            with suppress(UnusableError):
                if figure.source.startswith("data:"):
                    content = _embedded(figure.source)
                else:
                    files.append(self._beside(path, figure.source))
                    stamps += _stamps(files[-1:])
                    content = self._read(files[-1])
                images.append(SavedImage(path, name, sentences(figure.texts), self._vector(content, engine)))
        return _Indexed(images, files, stamps)

    def _vector(self, content: bytes, engine: Engine) -> Vector:
        return self._cache.through(content, lambda: engine.picture_vectors([picture_of(content)])[0])

    def _beside(self, page: Path, source: str) -> Path:
        with suppress(ValueError):
            parts = urlsplit(source)
            if not (parts.scheme or parts.netloc):
                path = unquote(parts.path)
                return self._folder / path.lstrip("/") if path.startswith("/") else page.parent / path
        raise UnusableError("it is not in the folder")

    def _read(self, path: Path) -> bytes:
        """Neither a link nor a page's "../" can reach outside the folder."""
        with suppress(OSError, ValueError):
            real = Path(os.path.realpath(path))
            if real.is_relative_to(self._folder) and real.is_file() and real.stat().st_size <= MAX_UPLOAD_BYTES:
                return real.read_bytes()
        raise UnusableError("it is unreadable, too large or outside the folder")


def _embedded(source: str) -> bytes:
    try:
        return b64decode(source.partition(";base64,")[2])
    except ValueError:
        raise UnusableError("it is not base64") from None


def _stamps(paths: Sequence[Path]) -> _Stamps:
    def each() -> Iterator[tuple[int, int] | None]:
        for path in paths:
            try:
                found = path.stat()
                yield found.st_mtime_ns, found.st_size
            except (OSError, ValueError):
                yield None

    return tuple(each())
