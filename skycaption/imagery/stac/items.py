"""The image of a STAC item, with its time, bands and place."""

import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import pystac
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from skycaption.errors import SkycaptionError
from skycaption.imagery import earth
from skycaption.imagery.cloud_names import code_of_asset
from skycaption.imagery.georef.times import parse_time
from skycaption.imagery.stac.access import Access
from skycaption.imagery.stac.assets import Asset, choose
from skycaption.imagery.stac.documents import MALFORMED, Json, shown
from skycaption.imagery.storage import signing
from skycaption.imagery.types import CatalogPlace, CloudCode, CloudMask, Geometry, Location, Search, SetAside, Skipped

_MOST_VERTICES = 64
_OTHER_RENDERING = "its STAC item has a better picture of the same ground"

warnings.filterwarnings("ignore", category=pystac.DeprecatedWarning)


def images_of(
    document: Json, address: str, collection: Json, search: Search, access: Access
) -> Iterator[Location | Skipped]:
    """`collection` is the one that it was reached through, which may name its assets' bands."""
    name = shown(address)
    try:
        name = f"{name}#{document['id']}"
        properties = document.get("properties") or {}
        time = parse_time(properties.get("datetime") or properties.get("start_datetime") or "")
        outline = _outline(document.get("geometry"))
        if not _is_wanted(document, time, outline, search):
            return
        sources = [address, *(link.get("href", "") for link in document.get("links") or ())]
        assets = _assets(document, collection)
        chosen, others = choose(assets)
        for asset, *partners in chosen:
            location = access.location(asset, address)
            yield replace(
                location,
                time=time,
                band_names=() if partners else asset.band_names,
                partners=tuple(access.location(partner, address) for partner in partners),
                place=_place(asset.fields, outline),
                signed=signing.is_needed(location.address, sources),
                clouds=_cloud_mask(assets, address, access),
            )
        for asset in others:
            with suppress(SkycaptionError):
                yield SetAside(access.location(asset, address).name, _OTHER_RENDERING, location.name)
    except SkycaptionError as error:
        yield Skipped(name, str(error))
    except MALFORMED:
        yield Skipped(name, "it is not a STAC item with assets")


def _is_wanted(item: Json, time: datetime | None, outline: Geometry | None, search: Search) -> bool:
    """A static catalog cannot be asked, and an API may pass over what it does not understand."""
    if search.collections and item.get("collection") not in search.collections:
        return False
    end = parse_time((item.get("properties") or {}).get("end_datetime") or "") or time
    if (search.since and not (end and end >= search.since)) or (search.before and not (time and time < search.before)):
        return False
    return not (search.area and outline) or bool(shape(search.area).intersects(shape(outline)))


def _assets(document: Json, collection: Json) -> list[Asset]:
    """As the latest STAC has them, each with what its item and collection say for it."""
    properties = {**collection.get("properties", {}), **(document.get("properties") or {})}
    listed = properties.pop("eo:bands", None) or properties.get("bands") or []
    # pystac refuses an item that lacks one of these, though its image can be read without.
    whole = {"stac_version": "1.0.0", **document, "geometry": None, "bbox": None, "links": []}
    whole["properties"] = properties | {"datetime": "2000-01-01T00:00:00Z"}
    whole["stac_extensions"] = document.get("stac_extensions") or []
    item = pystac.Item.from_dict(whole, migrate=True)
    usual = collection.get("item_assets") or {}
    return [
        Asset(key, usual.get(key, {}) | item.assets[key].to_dict(), item.properties, listed)
        for key in document["assets"]
    ]


def _cloud_mask(assets: list[Asset], base: str, access: Access) -> CloudMask | None:
    masks = [(code, asset) for asset in assets if asset.is_image and (code := code_of_asset(asset.key))]
    for code, asset in sorted(masks, key=lambda mask: (list(CloudCode).index(mask[0]), mask[1].coarseness)):
        with suppress(SkycaptionError):
            return CloudMask(access.location(asset, base), code)
    return None


def _place(fields: Json, outline: Geometry | None) -> CatalogPlace | None:
    with suppress(*MALFORMED):
        projjson = fields.get("proj:projjson")
        crs = (
            fields.get("proj:code")
            or fields.get("proj:epsg")
            or fields.get("proj:wkt2")
            or (projjson and json.dumps(projjson))
        )
        if crs and fields.get("proj:transform"):
            a, b, c, d, e, f = map(float, fields["proj:transform"][:6])
            rows, columns = map(int, fields.get("proj:shape") or (0, 0))
            return CatalogPlace(outline, str(crs), (a, b, c, d, e, f), (columns, rows) if rows and columns else ())
        if crs and (box := fields.get("proj:bbox")):
            west, south, east, north = map(float, (*box[:2], *box[len(box) // 2 :][:2]))
            return CatalogPlace(outline, str(crs), (east - west, 0, west, 0, south - north, north), (1, 1))
    return CatalogPlace(outline) if outline else None


def _outline(geometry: Json | None) -> Geometry | None:
    """As a footprint must be: valid, within the globe, and small enough to store with each tile."""
    with suppress(*MALFORMED, ShapelyError):
        area = shapely.force_2d(shape(geometry))
        west, south, east, north = area.bounds
        if not (-360 <= west <= east <= 360 and -90 <= south <= north <= 90):
            return None
        if area.geom_type == "Point":
            return earth.as_geojson(area) if abs(west) <= 180 else None
        if area.geom_type == "Polygon" and 180 < east - west < 360:
            area = shape(earth.polygon(area.exterior.coords[:-1]))
        area, tolerance = earth.wrapped(shapely.make_valid(area)), max(east - west, north - south) / 1000
        while shapely.get_num_coordinates(area) > _MOST_VERTICES:
            area, tolerance = (
                earth.wrapped(area.buffer(tolerance, join_style="mitre").simplify(tolerance)),
                2 * tolerance,
            )
        return None if area.is_empty else earth.as_geojson(area)
    return None
