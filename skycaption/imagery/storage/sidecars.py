"""The files beside an image that say where and when it was taken, or which of its pixels count."""

import os
import re

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage.files import listing
from skycaption.imagery.storage.formats import SUFFIXES

WORLD = "world"
PROJECTION = ".prj"
AUXILIARY = ".aux.xml"
MASK = ".msk"
OVERVIEWS = ".ovr"
REFINED_WORLD = "refined world"
QGIS_PROJECTION = ".qpj"
POINTS = ".points"
OVERLAY = ".kml"
XMP = ".xmp"
VENDOR = "vendor"
LANDSAT = "landsat"

DESCRIPTIVE = frozenset({REFINED_WORLD, QGIS_PROJECTION, POINTS, OVERLAY, XMP, VENDOR, LANDSAT, ".aux", ".map"})
"""An image is still known as the same one if it is moved without these."""

_LANDSAT_PRODUCT = re.compile(r"(l[a-z]0\d_\w{4}_\d{6}_\d{8}_\d{8}_\d\d_\w\w|l[a-z]\d{14}[a-z]{3}\d\d)_")
_SAME_FORMAT = (("tif", "tiff"), ("jpg", "jpeg"))
# Where formats without a signature here keep their header or their pixels.
_HALVES = (".hdr", ".ige", ".rdc", ".gri", ".idx", ".ppg", ".pjg", ".til")


def find_sidecars(path: str) -> dict[str, str]:
    """Paths by kind. Names match in any letter case, as they did on the system that they may have come from."""
    folder, name = os.path.split(path)
    name = name.lower()
    stem, _, suffix = name.rpartition(".") if "." in name else (name, "", "")
    short = f"{stem}.{suffix[:1]}{suffix[-1:]}w"
    # Those of the format's other suffix too, as in a.tiff with a.tifw.
    others = [f"{stem}.{other}w" for pair in _SAME_FORMAT if suffix in pair for other in pair if other != suffix]
    candidates: dict[str, tuple[str, ...]] = {
        WORLD: (short, f"{name}w", f"{stem}.wld"),
        PROJECTION: (stem + PROJECTION, name + PROJECTION),
        AUXILIARY: (name + AUXILIARY,),
        MASK: (name + MASK,),
        OVERVIEWS: (name + OVERVIEWS,),
        ".tab": (f"{stem}.tab",),
        ".rpb": (f"{stem}.rpb", f"{stem}_rpc.txt"),
        REFINED_WORLD: (f"{short}x", f"{name}wx", f"{stem}.wldx", f"{name}.wld", name + short[len(stem) :], *others),
        QGIS_PROJECTION: (stem + QGIS_PROJECTION,),
        POINTS: (name + POINTS, stem + POINTS),
        OVERLAY: (stem + OVERLAY,),
        XMP: (name + XMP, stem + XMP),
        VENDOR: (f"{stem}.imd", f"{stem}_metadata.xml", f"{stem}_metadata.txt"),
        ".aux": (f"{name}.aux", f"{stem}.aux"),
        ".map": (f"{stem}.map",),
    }
    if product := _LANDSAT_PRODUCT.match(name):
        candidates[LANDSAT] = (f"{product[1]}_mtl.txt",)
    if f".{suffix}" not in SUFFIXES:
        candidates |= {half: (stem + half, name + half) for half in _HALVES}
        candidates["pixels"] = (stem,) if suffix == "ers" else ()
    beside = listing(folder)
    # Else the image would be indexed again without its place.
    if beside.failure and not beside.is_forbidden:
        raise UnreadableImageError(beside.failure)
    present = beside.spellings
    found = {}
    for kind, names in candidates.items():
        if spellings := next((present[name] for name in names if name in present), None):
            own_stem = path[len(folder) :].lstrip(os.sep)[: len(stem)]
            found[kind] = folder + os.sep + max(spellings, key=lambda spelling: spelling.startswith(own_stem))
    return found
