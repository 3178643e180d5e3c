import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.warp import transform

from skycaption.imagery import Location, Window, open_image
from skycaption.imagery.earth import distance
from skycaption.imagery.outlines import locate
from tests.support.rasters import ORIGIN, UTM, noise, utm_grid, write_raster

WINDOW = Window(20, 10, 60, 40)
GRIDS = {
    "north up": (UTM, utm_grid(0.5), 0.02),
    "turned": (UTM, utm_grid(0.5) @ Affine.rotation(100), 0.02),
    "south up": (UTM, Affine.translation(*ORIGIN), 0.02),
    "mirrored and turned": (UTM, Affine.translation(*ORIGIN) @ Affine.rotation(200), 0.02),
    "so wide that its edges curve": (UTM, Affine.translation(*ORIGIN) @ Affine.scale(1000), 2),
    "longitudes to 360": ("EPSG:4326", Affine(1e-5, 0, 250, 0, -1e-5, 40), 0.02),
}


@pytest.mark.parametrize(("crs", "grid", "metres"), GRIDS.values(), ids=GRIDS)
def test_a_point_is_found_from_its_tiles_footprint_where_gdal_puts_it(tmp_path, crs, grid, metres):
    with open_image(Location.of(write_raster(tmp_path / "a.tif", noise(96, 64), crs=crs, transform=grid))) as reader:
        footprint = reader.footprint(WINDOW)
    assert shapely.geometry.shape(footprint).exterior.is_ccw
    for x, y in [(20, 10), (80, 50), *np.random.default_rng(0).uniform((20, 10), (80, 50), (10, 2))]:
        east, north = grid @ (x, y)
        (longitude,), (latitude,) = transform(crs, "EPSG:4326", [east], [north])
        assert distance(locate(footprint, WINDOW, x, y), (longitude, latitude)) < metres


def test_no_place_is_made_up(tmp_path):
    across = write_raster(
        tmp_path / "a.tif", noise(96, 64), crs="EPSG:4326", transform=Affine(1e-3, 0, 179.95, 0, -1e-3, 0)
    )
    with open_image(Location.of(across)) as reader:
        for footprint in (None, {"type": "Point", "coordinates": [3, 45]}, reader.footprint(WINDOW)):
            assert locate(footprint, WINDOW, 30, 30) is None
