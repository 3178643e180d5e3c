"""Where a delivery's own mask says that cloud, or its shadow, hides the ground."""

from collections.abc import Callable
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.vrt import WarpedVRT

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.gdal import Dataset
from skycaption.imagery.types import CloudCode, Window

_ANY_SYSTEM = "EPSG:3857"
# For each code: the bands to read, and which of their values hide the ground.
_HIDING: dict[CloudCode, tuple[list[int], Callable[[NDArray[Any]], NDArray[Any]]]] = {
    # No data, defective, cloud shadow, likely and certain cloud, and cirrus.
    CloudCode.SENTINEL_CLASSES: ([1], lambda values: np.isin(values, (0, 1, 3, 8, 9, 10))),
    # Fill, dilated cloud, cloud and cloud shadow. In Collection 1, fill and cloud.
    CloudCode.LANDSAT_BITS: ([1], lambda values: values & 0b11011),
    CloudCode.OLD_LANDSAT_BITS: ([1], lambda values: values & 0b10001),
    # Cloud, ground next to it, and cloud shadow.
    CloudCode.HLS_BITS: ([1], lambda values: values & 0b1110),
    # Shadow, heavy haze and cloud. In the older mask, fill and cloud.
    CloudCode.PLANET_BANDS: ([3, 5, 6], lambda values: values),
    CloudCode.PLANET_BITS: ([1], lambda values: values & 0b11),
    # All but "clear".
    CloudCode.MAXAR_CLASSES: ([1], lambda values: values != 1),
    CloudCode.ANY_VALUE: ([1], lambda values: values),
}


class Clouds:
    """A mask may have any grid. If it or its image has no place, it is taken to cover the image exactly."""

    def __init__(self, mask: Dataset, code: CloudCode, image: Dataset) -> None:
        self._mask, (self._bands, self._hides) = mask, _HIDING[code]
        with image.access() as shown:
            crs, self._grid, size = shown.crs, shown.transform, (shown.width, shown.height)
        with mask.access() as raster:
            is_picture = code is CloudCode.ANY_VALUE and raster.dtypes[0] == "uint8" and _is_in_colour(raster)
            if raster.count < max(self._bands) or np.dtype(raster.dtypes[0]).kind == "f" or is_picture:
                raise UnreadableImageError("it does not have the bands of such a mask")
            self._systems: dict[str, Any] = {"crs": crs}
            if not (crs and raster.crs):
                self._grid = Affine.scale(1, -1)
                stretched = self._grid @ Affine.scale(size[0] / raster.width, size[1] / raster.height)
                self._systems = {"crs": _ANY_SYSTEM, "src_crs": _ANY_SYSTEM, "src_transform": stretched}

    def over(self, window: Window, size: tuple[int, int]) -> NDArray[np.bool_]:
        """For a window of the image that is shown at this size."""
        scale = Affine.scale(window.width / size[0], window.height / size[1])
        grid = self._grid @ Affine.translation(window.x, window.y) @ scale
        with (
            self._mask.access() as raster,
            WarpedVRT(raster, transform=grid, width=size[0], height=size[1], **self._systems) as laid,
        ):
            hidden: NDArray[np.bool_] = np.any(self._hides(laid.read(self._bands)), axis=0)
        return hidden

    def close(self) -> None:
        self._mask.close()


def _is_in_colour(raster: Any) -> bool:
    """A photo may well be called harbour_clouds.png. Sentinel-2's own mask has three bands too, as JPEG 2000."""
    return bool(raster.count >= 3 and not raster.driver.startswith("JP2"))
