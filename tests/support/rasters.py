"""Generated imagery for tests."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from PIL import Image
from rasterio.warp import transform as reproject

from skycaption.imagery import Geometry, Location, Reader, Tile, Tiling, open_image
from skycaption.values import Pixels

MosaicKind: TypeAlias = Literal["rgb-utm", "rgba-wgs84", "bgrn-16bit"]
MOSAIC_KINDS: tuple[MosaicKind, ...] = get_args(MosaicKind)

UTM = "EPSG:32631"
# On the zone's central meridian, 3 degrees east, at 45.1535 degrees north.
ORIGIN = (500_000, 5_000_000)


def utm_grid(metres: float) -> Affine:
    return Affine(metres, 0, ORIGIN[0], 0, -metres, ORIGIN[1])


def noise(width: int, height: int, seed: int = 0) -> Pixels:
    """A picture in which every window differs, and no pixel is pure black or white."""
    return np.random.default_rng(seed).integers(1, 255, (height, width, 3), np.uint8)


def encode(pixels: NDArray[Any], format: str, **options: Any) -> bytes:
    file = BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def write_raster(
    path: Path,
    pixels: NDArray[Any],
    *,
    tags: dict[str, str] | None = None,
    names: Sequence[str] = (),
    **profile: Any,
) -> Path:
    """A GeoTIFF of (height, width, bands) pixels, at 0.5 m in UTM unless `profile` says otherwise."""
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    count, height, width = bands.shape
    profile = {"driver": "GTiff", "crs": UTM, "transform": utm_grid(0.5), **profile}
    with rasterio.open(path, "w", width=width, height=height, count=count, dtype=bands.dtype, **profile) as raster:
        raster.write(bands)
        raster.update_tags(**tags or {})
        if names:
            raster.descriptions = tuple(names)
    return path


def write_vrt(path: Path, member: str, size: tuple[int, int]) -> Path:
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}"><ColorInterp>{colour}</ColorInterp><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{member}</SourceFilename><SourceBand>{band}</SourceBand>'
        "</SimpleSource></VRTRasterBand>"
        for band, colour in enumerate(("Red", "Green", "Blue"), 1)
    )
    place = f"<SRS>{UTM}</SRS><GeoTransform>{', '.join(map(str, utm_grid(0.5).to_gdal()))}</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="{size[0]}" rasterYSize="{size[1]}">{place}{bands}</VRTDataset>')
    return path


def write_mosaic(
    pictures: list[list[Pixels]], path: Path, kind: MosaicKind, *, metres: float = 0.5, cell: int = 256
) -> list[list[Geometry]]:
    """Lay out rows of pictures, each resized to `cell` pixels square, and return each one's WGS84 polygon."""
    cells = [[np.asarray(Image.fromarray(picture).resize((cell, cell))) for picture in row] for row in pictures]
    rgb = np.vstack([np.hstack(row) for row in cells])
    crs, grid = UTM, utm_grid(metres)
    if kind == "rgb-utm":
        write_raster(path, rgb, transform=grid, tiled=True)
    elif kind == "rgba-wgs84":
        border = cell
        # The border hides noise, which a reader that ignores alpha would show.
        rgba = np.dstack([noise(rgb.shape[1] + 2 * border, rgb.shape[0] + 2 * border)] * 2)[..., :4].copy()
        rgba[..., 3] = 0
        rgba[border:-border, border:-border] = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
        # The metres in a degree of longitude and of latitude, at 45 degrees north.
        crs, grid = "EPSG:4326", Affine(metres / 78_847, 0, 3, 0, -metres / 111_132, 45)
        outer = grid @ Affine.translation(-border, -border)
        write_raster(path, rgba, crs=crs, transform=outer, photometric="RGB", alpha="YES")
    else:
        # Twelve bits over a dark offset, as from a satellite, with no tag or name to tell the bands by.
        blue_first = rgb[..., ::-1].astype(np.uint16) * 14 + 300
        write_raster(path, np.dstack([blue_first, 6000 - blue_first[..., 2]]), transform=grid)

    def outline(row: int, column: int) -> Geometry:
        corners = [grid @ ((column + x) * cell, (row + y) * cell) for x, y in ((0, 0), (0, 1), (1, 1), (1, 0), (0, 0))]
        points = zip(*reproject(crs, "EPSG:4326", *zip(*corners, strict=True)), strict=True)
        return {"type": "Polygon", "coordinates": [[list(point) for point in points]]}

    return [[outline(row, column) for column in range(len(cells[row]))] for row in range(len(cells))]


def opened(source: Path | str, **tiling: Any) -> Reader:
    return open_image(Location.of(source), Tiling(**tiling))


def tiles_of(source: Path | str, **tiling: Any) -> list[Tile]:
    with opened(source, **tiling) as reader:
        return [tile for window in reader.windows() if (tile := reader.read(window))]


def picture_of(source: Path | str, **tiling: Any) -> Pixels:
    with opened(source, **tiling) as reader:
        return reader.picture()
