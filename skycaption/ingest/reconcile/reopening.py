"""Opens the file or the map service behind a source, if it still shows what was indexed."""

from contextlib import ExitStack
from io import BytesIO

import numpy as np
from PIL import Image

from skycaption import imagery
from skycaption.errors import NotFoundError, UnreadableImageError
from skycaption.ingest.inventory import StoredSource
from skycaption.ingest.tiles import preview_of, unpack_window, version_hash

_COMPARED_TILES = 4
# Of 255 levels. Compressing a picture otherwise moves it by less, and another flight by more.
_MEAN_DIFFERENCE = 6


def reopen(source: StoredSource) -> "imagery.Reader":
    """With the bands that it was indexed with."""
    location, bands = source.completed(imagery.Location.of(source.id)), source.recipe.bands
    if not location.sheet and imagery.stamp(location) != source.stamp:
        made_of = version_hash(imagery.content_hash(location), bands=bands, reader=source.recipe.reader)
        if made_of != source.content_hash:
            raise NotFoundError(f"{source.id} has changed since it was indexed. Index it again.")
    with ExitStack() as stack:
        reader = stack.enter_context(imagery.open_image(location, imagery.Tiling(bands=bands)))
        if location.sheet:
            _check_service(source, reader)
        stack.pop_all()
        return reader


def _check_service(source: StoredSource, reader: "imagery.Reader") -> None:
    """Only its pictures tell whether a service has a newer flight now, or a notice for those without a key."""
    for item in source.first_items(_COMPARED_TILES):
        try:
            now = preview_of(reader.picture(unpack_window(item.window)))
        except UnreadableImageError as error:
            raise UnreadableImageError(f"{error}; if the service needs a key, none is stored") from None
        old, new = (np.asarray(Image.open(BytesIO(jpeg)), np.int16) for jpeg in (item.preview, now))
        if old.shape != new.shape or np.abs(old - new).mean() > _MEAN_DIFFERENCE:
            raise UnreadableImageError("the service now shows other imagery there, or needs a key, which is not stored")
