"""Finding, reading and tiling imagery. Each name loads its module on first use, as the libraries behind are slow to."""

from importlib import import_module
from typing import TYPE_CHECKING

from skycaption.imagery.types import (
    MAX_TILE_SIDE,
    MAX_UPLOAD_BYTES,
    MAX_UPLOAD_PIXELS,
    Geometry,
    Location,
    Search,
    SetAside,
    Skipped,
    Tile,
    Tiling,
    Window,
)

if TYPE_CHECKING:
    from skycaption.imagery.discovery.images import find_images
    from skycaption.imagery.discovery.stamps import content_hash, file_digest, stamp
    from skycaption.imagery.opening import decode_image, open_image
    from skycaption.imagery.reader import Reader

__all__ = [
    "MAX_TILE_SIDE",
    "MAX_UPLOAD_BYTES",
    "MAX_UPLOAD_PIXELS",
    "Geometry",
    "Location",
    "Reader",
    "Search",
    "SetAside",
    "Skipped",
    "Tile",
    "Tiling",
    "Window",
    "content_hash",
    "decode_image",
    "file_digest",
    "find_images",
    "open_image",
    "stamp",
]

_MODULES = {
    "Reader": "reader",
    "content_hash": "discovery.stamps",
    "decode_image": "opening",
    "file_digest": "discovery.stamps",
    "find_images": "discovery.images",
    "open_image": "opening",
    "stamp": "discovery.stamps",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
