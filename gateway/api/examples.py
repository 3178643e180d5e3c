"""Describes the pictures of a query, whatever form they came in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gateway.api.backends import Backends
from skycaption.common.v1.archive_pb2 import ItemParts
from skycaption.common.v1.encoding_pb2 import Description, Pixels
from skycaption.errors import InvalidInputError, NotFoundError, UnreadableImageError
from skycaption.gateway.v1.gateway_pb2 import Image
from skycaption.matcher.v1.matcher_pb2 import GetItemsRequest
from skycaption.rpc import checks, wire


@contextmanager
def reading_upload() -> Iterator[None]:
    try:
        yield
    except UnreadableImageError as error:
        raise UnreadableImageError(f"The picture cannot be used: {error}.") from None


def describe(backends: Backends, images: Sequence[Image]) -> list[Description]:
    pictures = [pixels_of(image) for image in images if not image.item_id]
    described = map(_without_cells, backends.describe(pictures, urgent=True) if pictures else ())
    return [_stored(backends, image.item_id) if image.item_id else next(described) for image in images]


def _without_cells(description: Description) -> Description:
    """An example counts as a whole, as a stored one does."""
    description.ClearField("cells")
    for caption in description.captions:
        caption.ClearField("where")
    return description


def pixels_of(image: Image) -> Pixels:
    if image.HasField("pixels"):
        return image.pixels
    if not image.HasField("file"):
        raise InvalidInputError("An image is empty. Give a file's bytes, pixels or an item's id.")
    from skycaption.imagery import decode_image

    with reading_upload(), decode_image(image.file) as reader:
        return wire.pack_pixels(reader.picture())


def _stored(backends: Backends, item_id: str) -> Description:
    checks.item_id(item_id)
    for item in backends.matchers.any.GetItems(GetItemsRequest(ids=[item_id], parts=ItemParts(vector=True))).items:
        generated = [each for each in item.captions if not each.supplied]
        vector, traits = wire.pack_vector(item.vector), wire.pack_vector(item.traits)
        return Description(captions=generated, vector=vector, traits=traits)
    raise NotFoundError(f"The archive has no item {item_id}. Take the id from a recent hit.")
