"""Pictures of windows of indexed sources: from their files, or else from the stored previews."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple
from urllib.parse import urlsplit

from PIL import Image

from skycaption import Client, Window
from skycaption.client.sources import open_as_indexed
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.imagery import Geometry
from skycaption.imagery.storage.urls import is_url
from skycaption_app.terminal import warn


@dataclass(frozen=True, slots=True)
class View:
    """A window that is wanted, and the item whose preview can stand in for it. It may reach past the source's edge."""

    source: str
    namespace: str
    window: Window
    item: str


class Picture(NamedTuple):
    """Of the view at `position`. `window` is what it really shows, as it is moved or cut to fit what there is."""

    position: int
    image: Image.Image
    window: Window
    is_preview: bool
    footprint: Geometry | None
    """That of `placed`, if it is known where each pixel lies."""

    placed: Window


def pictures_of(
    client: Client, views: Sequence[View], longest_side: int, *, reads_files: bool = True
) -> Iterator[Picture]:
    """Source by source, so not in order. A view whose item is gone has none."""
    left = dict(enumerate(views))
    own: dict[str, list[int]] = defaultdict(list)
    namespace = client.namespace if reads_files else ""
    for position, view in left.items():
        if reads_files and view.namespace == namespace:
            own[view.source].append(position)
    told: set[str] = set()
    for source, positions in own.items():
        with else_previews(source, told), open_as_indexed(client.stub, source, namespace) as reader:
            for position in positions:
                window = left[position].window.moved_into(Window(0, 0, *reader.size))
                image = Image.fromarray(reader.picture(window, longest_side))
                del left[position]
                yield Picture(
                    position, image, window, False, reader.footprint(window) if reader.resolution else None, window
                )
    items = {item.id: item for item in client.get_items({view.item for view in left.values()}, previews=True)}
    for position, view in left.items():
        if item := items.get(view.item):
            preview, tile = Image.open(BytesIO(item.preview or b"")), item.window
            window = view.window.moved_into(tile)
            across, down = preview.width / tile.width, preview.height / tile.height
            x, y = round((window.x - tile.x) * across), round((window.y - tile.y) * down)
            box = (x, y, x + max(1, round(window.width * across)), y + max(1, round(window.height * down)))
            yield Picture(position, preview.crop(box), window, True, None if item.approximate else item.footprint, tile)


@contextmanager
def else_previews(source: str, told: set[str]) -> Iterator[None]:
    """Says once why a server cannot be read again, as the user cannot see that as they can a missing file."""
    try:
        yield
    except (InvalidInputError, NotFoundError) as error:
        line = f"The stored pictures stand in for those of {urlsplit(source).netloc}: {error}" if is_url(source) else ""
        if line and line not in told:
            told.add(line)
            warn(line)
