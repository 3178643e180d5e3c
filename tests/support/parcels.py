"""Polygons in metres from the corner of the tests' grid, east and south as a picture's pixels run."""

import geopandas
import numpy as np
import shapely
from rasterio.warp import transform

from skycaption.common.v1.zones_pb2 import Counted
from tests.support.rasters import ORIGIN, UTM


def in_utm(shape):
    return shapely.transform(shape, lambda points: ORIGIN + points * (1, -1))


def in_degrees(shape):
    return shapely.transform(in_utm(shape), lambda points: np.transpose(transform(UTM, "EPSG:4326", *points.T)))


def counted(shape, **more):
    return Counted(footprint=shapely.to_geojson(in_degrees(shape)), square_metres=shape.area, **more)


def parcels(shapes, **columns):
    return geopandas.GeoDataFrame(columns, geometry=list(in_utm(np.array(shapes, object))), crs=UTM)
