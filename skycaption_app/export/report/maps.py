"""A report's map: the imagery, the ground that was searched, the polygons and all that was found."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from PIL import Image
from shapely.affinity import scale
from shapely.geometry import shape

from skycaption.client.results.cards import KIND_COLOURS, YELLOW
from skycaption_app.export.evidence.backdrops import Backdrops
from skycaption_app.export.evidence.drawing import Pen, add_scale, trace
from skycaption_app.export.evidence.extents import Extent
from skycaption_app.export.evidence.pictures import days_text, trace_outlines
from skycaption_app.export.findings import Findings

_SIDE = 1600
_UNSEARCHED, _FILLED = "#8b949e", "#ff8a1f"
# With less room than this for each, in square pixels, the borders of empty polygons would hide the imagery.
_CROWDED = 150


class Map(NamedTuple):
    """`legend` has each colour with what it means, and whether it is a fill."""

    image: Image.Image
    extent: Extent
    legend: list[tuple[str, str, bool]]
    caption: str


def draw_map(backdrops: Backdrops, findings: Findings) -> Map | None:
    """None if nothing has a place."""
    outlines = [each for each in findings.outlines if each.shape]
    ground = shape(findings.ground) if findings.ground else None
    if not (focus := _focus(findings, ground or shapely.GeometryCollection([each.shape for each in outlines]))):
        return None
    extent = Extent.around(focus, _SIDE, times=1.06, least_metres=100, square=False)
    image, days, sources, _ = backdrops.of(extent, findings.imagery[-1], {each.sources[-1] for each in outlines})
    meanings = {colour: kind for kind, colour in KIND_COLOURS.items()} if findings.are_changes else {YELLOW: "found"}
    legend = [(colour, meanings[colour], False) for colour in sorted({each.colour for each in outlines})]
    if ground:
        outside = shapely.box(0, 0, *image.size).difference(extent.in_pixels(ground))
        trace(image, [outside], Pen(_UNSEARCHED, 0, 0.7))
        legend.append((_UNSEARCHED, "not searched", True))
    if findings.zones is not None:
        borders = extent.in_pixels(findings.zones.polygons.shapes)
        filled = np.array([bool(zone.count or zone.square_metres) for zone in findings.zones])
        if is_roomy := np.nanmedian(shapely.area(borders)) > _CROWDED:
            trace(image, borders[~filled], Pen("#ffffff", 1.5, edged=False))
            legend.append(("#ffffff", "other polygon", False))
        trace(image, borders[filled], Pen(_FILLED, 4 if is_roomy else 0.5, edged=False))
        legend.append((_FILLED, "polygon with some", False))
    trace_outlines(image, extent, outlines, tinted=findings.are_areas)
    add_scale(image, extent.metres, "m", north_up=True)
    return Map(image, extent, legend, f"{days_text(days)}." if sources else "")


def _focus(findings: Findings, searched: Any) -> Any:
    """The polygons, as far as they are on or near the searched ground."""
    if findings.zones is None:
        return searched
    polygons = shapely.box(*shapely.total_bounds(findings.zones.polygons.shapes))
    near = scale(searched.envelope, 1.2, 1.2) if searched else polygons
    return polygons.intersection(near) or searched
