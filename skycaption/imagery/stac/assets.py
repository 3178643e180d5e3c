"""Which of an item's assets is its picture."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.bands import COLOURS, by_wavelength, colour_in
from skycaption.imagery.stac.documents import Json
from skycaption.imagery.storage.formats import SUFFIXES, suffix_of

_MEDIA_TYPES = ("image/tiff", "image/vnd.stac.geotiff", "image/x.geotiff", "image/jp2", "image/jpeg", "image/png")
_NOT_IMAGERY = frozenset(
    {"thumbnail", "overview", "preview", "rendered_preview", "metadata", "graphic", "cloud", "data-mask", "snow-ice"}
    | {"cloud-shadow", "water-mask", "land-water", "saturation", "mask", "quality", "udm2", "scl", "aot", "wvp"}
)
_HEIGHTS = frozenset({"dem", "dsm", "dtm", "elevation"})
_NUMBERED = dict(zip("432", COLOURS, strict=True))


@dataclass(frozen=True, slots=True)
class Asset:
    """`own` are its fields, `inherited` its item's, and `listed` the item's bands."""

    key: str
    own: Json
    inherited: Json
    listed: Sequence[Json]

    @property
    def fields(self) -> Json:
        return self.inherited | self.own

    @property
    def hrefs(self) -> list[str]:
        alternates = (self.own.get("alternate") or {}).values()
        return [self.own["href"], *(each["href"] for each in alternates if isinstance(each, dict) and "href" in each)]

    @property
    def is_billed(self) -> bool:
        """Whether its copy in a store is in a requester-pays bucket."""
        alternates = [each for each in (self.own.get("alternate") or {}).values() if isinstance(each, dict)]
        schemes, parts = self.fields.get("storage:schemes") or {}, [self.fields, *alternates]
        named = [schemes.get(name, {}) for part in parts for name in part.get("storage:refs") or ()]
        return any(each.get("storage:requester_pays") or each.get("requester_pays") for each in (*parts, *named))

    @property
    def labels(self) -> set[str]:
        return {self.key.lower(), re.sub(r"[_-]\d+m$", "", self.key.lower()), *(self.own.get("roles") or ())}

    @property
    def is_image(self) -> bool:
        suffix = suffix_of(urlsplit(self.own["href"]).path)
        return suffix in SUFFIXES or (self.own.get("type") or "").startswith(_MEDIA_TYPES)

    @property
    def own_bands(self) -> tuple[str, ...]:
        bands = self.own.get("eo:bands") or self.own.get("bands") or []
        # Before STAC 1.0 they were positions in the item's list. Now a band may be only a name from it.
        named = {band.get("name"): band for band in self.listed}
        listed = dict(enumerate(self.listed))
        return tuple(
            _name(listed.get(band, {}) if isinstance(band, int) else named.get(band.get("name"), {}) | band)
            for band in bands
        )

    @property
    def band_names(self) -> tuple[str, ...]:
        return self.own_bands or tuple(map(_name, self.listed))

    @property
    def colour(self) -> str | None:
        """If it is one band, and that a visible one."""
        if len(self.own_bands) > 1:
            return None
        in_item = [_name(band) for band in self.listed if band.get("name") == self.key]
        names = [*self.own_bands, *in_item, self.key]
        if colour := next(filter(None, (*map(colour_in, names[:1]), *by_wavelength(names[:1]))), None):
            return colour
        # Only where nothing else is said, as Landsat 7's fourth band is infrared.
        numbered = re.fullmatch(r"(?:sr_)?b(?:and)?0?(\d)(?:[_-]\d+m)?", names[0].lower())
        return colour_in(self.key) or (_NUMBERED.get(numbered[1]) if numbered else None)

    @property
    def coarseness(self) -> float:
        """Metres to the pixel, or a number that is in proportion among an item's assets."""
        own, band = self.own, (self.own.get("raster:bands") or self.own.get("bands") or [{}])[0]
        in_key = re.search(r"(\d+)m$", self.key)
        stated = (
            own.get("gsd") or own.get("eo:gsd") or own.get("raster:spatial_resolution"),
            isinstance(band, dict) and (band.get("spatial_resolution") or band.get("raster:spatial_resolution")),
            (transform := own.get("proj:transform")) and math.hypot(transform[0], transform[3]),
            in_key and int(in_key[1]),
            (size := own.get("proj:shape")) and 1e9 / max(size),
        )
        return float(next(filter(None, stated), math.inf))


def choose(assets: Sequence[Asset]) -> tuple[list[list[Asset]], list[Asset]]:
    """The images, each one asset or one a colour, and the other renderings that would only repeat their hits."""
    images = [asset for asset in assets if asset.is_image]
    # The specification suggests both roles for a full-size true-colour image.
    visual = [asset for asset in images if asset.labels & {"visual", "tci"} and "thumbnail" not in asset.labels]
    visual = sorted((asset for asset in visual if not asset.colour), key=lambda asset: asset.key != "visual")
    data = [asset for asset in images if not asset.labels & _NOT_IMAGERY and asset not in visual]
    data = [asset for asset in data if not asset.labels & _HEIGHTS] or data
    coloured = [asset for asset in data if len(asset.own_bands) >= 3]
    coloured.sort(key=lambda asset: not {*COLOURS} <= {*map(colour_in, asset.own_bands)})
    choices = [[asset] for asset in visual] + [[asset] for asset in coloured[:1]] + _stack(data)
    choices += [[asset] for asset in coloured[1:] if set(asset.own_bands) == set(coloured[0].own_bands)]
    plain = [asset for asset in data if len(asset.own_bands) != 1 and not asset.colour]
    if choices:
        finest = min((choice[0].coarseness for choice in choices), default=math.inf)
        chosen = [next(each for each in choices if each[0].coarseness in (finest, math.inf))]
    elif not data:
        raise UnreadableImageError("the item has no image among its assets")
    else:
        candidates = plain or [min(data, key=lambda asset: asset.coarseness)]
        finest = min(asset.coarseness for asset in candidates)
        chosen = [[asset] for asset in candidates if asset.coarseness in (finest, math.inf)]
    used = {asset.own["href"] for choice in chosen for asset in choice}
    return chosen, [asset for asset in visual or plain if asset.own["href"] not in used]


def _stack(assets: Sequence[Asset]) -> list[list[Asset]]:
    finest: dict[str | None, Asset] = {}
    for asset in sorted(assets, key=lambda asset: asset.coarseness):
        finest.setdefault(asset.colour, asset)
    return [[finest[colour] for colour in COLOURS if colour in finest]] if {"red", "green"} <= finest.keys() else []


def _name(band: Json) -> str:
    if common := band.get("common_name") or band.get("eo:common_name"):
        return str(common)
    length = band.get("center_wavelength") or band.get("eo:center_wavelength")
    name = str(band.get("name") or "")
    return f"{name} ({length} {'um' if float(length) < 100 else 'nm'})" if length and not colour_in(name) else name
