"""Dissolving neighbouring hits into sites."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from skycaption_app.export.geofiles.table import FOOTPRINT, Row

# About a centimetre: edges that meet on the ground part by a rounding error in degrees.
_TOUCHING_DEGREES = 1e-7


def merge_sites(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """Each group of touching hits as its best hit, with their joint footprint and their number as "hits".

    Hits with no footprint touch when their windows in one source do. The best site comes first.
    """
    hits = sorted(rows, key=lambda row: -row["score"])
    leaders = list(range(len(hits)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for pair in _touching(hits):
        better, worse = sorted(map(leader, pair))
        leaders[worse] = better
    sites: dict[int, list[Row]] = defaultdict(list)
    for index, hit in enumerate(hits):
        sites[leader(index)].append(hit)
    return [_site(members) for members in sites.values()]


def _touching(hits: Sequence[Row]) -> Iterator[tuple[int, int]]:
    import shapely
    from shapely.geometry import shape

    on_earth: dict[int, Any] = {}
    in_source: dict[str, dict[int, Any]] = defaultdict(dict)
    for index, hit in enumerate(hits):
        if hit.get(FOOTPRINT):
            on_earth[index] = shape(hit[FOOTPRINT])
        elif window := hit.get("window"):
            x, y = window["x"], window["y"]
            in_source[hit["source"]][index] = shapely.box(x, y, x + window["width"], y + window["height"])
    yield from _pairs(on_earth, 0)
    # One turn of the globe away, for hits that meet at the antimeridian.
    yield from _pairs(on_earth, 360)
    for windows in in_source.values():
        yield from _pairs(windows, 0)


def _pairs(numbered: dict[int, Any], shift: float) -> Iterator[tuple[int, int]]:
    import shapely

    if numbered:
        indices, shapes = list(numbered), list(numbered.values())
        shifted = shapely.transform(shapes, lambda x, y: (x + shift, y), interleaved=False)
        for one, other in shapely.STRtree(shapes).query(shifted, predicate="dwithin", distance=_TOUCHING_DEGREES).T:
            yield indices[one], indices[other]


def _site(members: Sequence[Row]) -> dict[str, Any]:
    import shapely
    from shapely.geometry import shape

    from skycaption.imagery.earth import as_geojson

    site = {**members[0], "hits": len(members)}
    if len(members) > 1 and site.get(FOOTPRINT):
        shapes = [shape(member[FOOTPRINT]) for member in members]
        # A camera's position adds nothing to an area that it touches.
        site[FOOTPRINT] = as_geojson(shapely.union_all([area for area in shapes if area.area] or shapes))
        if any(member.get("approximate") for member in members):
            site["approximate"] = True
    return site
