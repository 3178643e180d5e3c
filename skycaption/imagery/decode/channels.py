"""The bands that make a picture, from one raster or from a file each, and where they hold data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import MaskFlags, Resampling

from skycaption.imagery.decode.gdal import Dataset
from skycaption.imagery.types import Window

# Values this low are fill, such as -9999, -32768 and -3.4e38, even in files that do not say so. So are those this high.
_LOW_FILL = -9999
_HIGH_FILL = 1e30


class Readings(NamedTuple):
    values: NDArray[Any]
    known: NDArray[np.bool_]
    """For each band, where it is not nodata or fill."""

    shown: NDArray[np.bool_]
    """Where no mask or alpha hides the pixel."""


class Channels:
    """Some bands of one raster, read by the windows of an image of `size`, which may be finer."""

    def __init__(self, dataset: Dataset, bands: Sequence[int], size: tuple[int, int]) -> None:
        self._dataset, self._bands = dataset, tuple(bands)
        with dataset.access() as raster:
            tags = [interpretation.name for interpretation in raster.colorinterp]
            self.dtypes = [raster.dtypes[band - 1] for band in bands]
            self._scale = (raster.width / size[0], raster.height / size[1])
            self._nodata = [raster.nodatavals[band - 1] for band in bands]
            # GDAL makes a mask of alpha only beside one or three other bands, and not when there is nodata too.
            alpha = tags.index("alpha") + 1 if "alpha" in tags else None
            # A band that was asked for as a colour is no alpha.
            self._alpha = None if alpha in bands else alpha
            self._masked = raster.mask_flag_enums[bands[0] - 1] in ([MaskFlags.per_dataset], [])
        self.declares_gaps = bool(self._alpha or self._masked or any(each is not None for each in self._nodata))

    def read(self, window: Window, size: tuple[int, int], resampling: Resampling) -> Readings:
        shape, (across, down) = (size[1], size[0]), self._scale
        bounds = (
            (window.y * down, (window.y + window.height) * down),
            (window.x * across, (window.x + window.width) * across),
        )
        shown = np.ones(shape, bool)
        with self._dataset.access() as raster:
            options = {"window": bounds, "out_shape": shape, "resampling": resampling}
            if len(set(self.dtypes)) == 1:
                values = raster.read(self._bands, **options)
            else:
                values = np.stack([raster.read(band, **options) for band in self._bands])
            if self._alpha:
                # Not blended, because the infrared of many four-band files is tagged as alpha.
                shown &= raster.read(self._alpha, window=bounds, out_shape=shape) > 0
            if self._masked:
                shown &= raster.read_masks(self._bands[0], window=bounds, out_shape=shape) > 0
        known = np.ones(values.shape, bool)
        with np.errstate(over="ignore"):
            for index, nodata in enumerate(self._nodata):
                if nodata is not None:
                    known[index] = values[index] != nodata
        if values.dtype.kind != "u":
            known &= (values > _LOW_FILL) & (values < _HIGH_FILL)
        return Readings(values, known, shown)


def read_together(
    channels: Sequence[Channels], window: Window, size: tuple[int, int], resampling: Resampling
) -> Readings:
    parts = [each.read(window, size, resampling) for each in channels]
    if len(parts) == 1:
        return parts[0]
    values, known, shown = zip(*parts, strict=True)
    return Readings(np.concatenate(values), np.concatenate(known), np.all(shown, axis=0))
