"""Whether sources are in natural colour."""

from collections import Counter
from io import BytesIO

import numpy as np
import sqlalchemy as sa
from PIL import Image

from matcher_svc.catalog.schema import items, previews, sources
from skycaption.imagery.colouring import Colouring, count_hues

_SAMPLED_TILES = 32


def colouring_of(connection: sa.Connection, source_key: int) -> Colouring:
    """As it was recorded. An upload, or what an earlier release indexed, is told by some of its previews."""
    settings = connection.execute(sa.select(sources.c.settings).where(sources.c.key == source_key)).scalar_one()
    if recorded := Colouring.stored(settings):
        return recorded
    # An id is a hash, so the first few are a fair sample.
    some = sa.select(items.c.tile).where(items.c.source == source_key).order_by(items.c.id).limit(_SAMPLED_TILES)
    hues: Counter[str] = Counter()
    for jpeg in connection.scalars(sa.select(previews.c.jpeg).where(previews.c.tile.in_(some))).all():
        hues += count_hues(np.asarray(Image.open(BytesIO(jpeg), formats=["JPEG"])))
    return Colouring.of(hues) or Colouring.NATURAL
