"""A detector that sees all that is red, at no cost."""

import numpy as np
from rasterio.features import shapes
from shapely.geometry import shape

from skycaption.common.v1.things_pb2 import DetectedObject, Detections
from skycaption.rpc import wire


class Red:
    def __init__(self, settings):
        pass

    def detect(self, cue, windows, is_wanted):
        return [Detections(found=list(self._found(wire.unpack_pixels(each).astype(int)))) for each in windows]

    def _found(self, pixels):
        red = pixels[..., 0] > pixels[..., 1:].max(2) + 60
        for outline, _ in shapes(red.astype(np.uint8), red):
            if shape(outline).area > 4:
                yield DetectedObject(ring=wire.pack_vector(shape(outline).convex_hull.exterior.coords), match=0.9)
