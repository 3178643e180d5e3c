"""Windows of a GDAL raster as RGB pictures."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rasterio.enums import MaskFlags, Resampling

from skycaption.imagery.bands import choose_bands
from skycaption.imagery.gdal import Dataset
from skycaption.imagery.stretch import Stretch
from skycaption.imagery.types import Window

_INKS = ["cyan", "magenta", "yellow", "black"]
# Values this low are fill, such as -9999, -32768 and -3.4e38, even in files that do not say so.
_FILL = -9999
_SAMPLE_SIDE = 768
_PATCHES = 12
_MAX_SCANNED_PIXELS = 64_000_000


class RasterCanvas:
    def __init__(self, dataset: Dataset, bands: str | None, band_names: Sequence[str], notes: list[str]) -> None:
        self._dataset = dataset
        with dataset.access() as raster:
            self.size: tuple[int, int] = (raster.width, raster.height)
            tags = [interpretation.name for interpretation in raster.colorinterp]
            if len(band_names) != raster.count:
                band_names = [name or "" for name in raster.descriptions]
            self._inks = tags[:4] == _INKS and not bands
            eight_bit = raster.dtypes[0] == "uint8"
            self._bands = (1, 2, 3, 4) if self._inks else choose_bands(bands, tags, band_names, eight_bit, notes)
            first = self._bands[0]
            self._dtype = np.result_type(*(raster.dtypes[band - 1] for band in self._bands))
            self._one_type = len({raster.dtypes[band - 1] for band in self._bands}) == 1
            self._nodata = [raster.nodatavals[band - 1] for band in self._bands]
            # GDAL makes a mask of alpha only beside one or three other bands, and not when there is nodata too.
            self._alpha = tags.index("alpha") + 1 if "alpha" in tags else None
            # A band that was asked for as a colour is no alpha.
            if self._alpha in self._bands:
                self._alpha = None
            self._masked = raster.mask_flag_enums[first - 1] in ([MaskFlags.per_dataset], [])
            paletted = len(self._bands) == 1 and tags[first - 1] == "palette"
            self._palette = _palette(raster.colormap(first)) if paletted else None
            bits = int(raster.tags(first, "IMAGE_STRUCTURE").get("NBITS", 8))
            # Eight bits are ready to show, but for a satellite's many bands, which use little of their range.
            ready = raster.count - tags.count("alpha") <= 5 or "red" in tags
            self._as_stored = self._dtype == np.uint8 and bits == 8 and ready
            self._inverted = raster.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES"
            self._has_overviews = bool(raster.overviews(first))

    def render(self, window: Window, size: tuple[int, int]) -> tuple[Image.Image, float]:
        if self._palette is None and self._dtype.kind == "u":
            values, valid, shown = self._read(window, size, Resampling.average)
        else:
            # Class numbers cannot be averaged, and NaN or undeclared fill would spread into its neighbours.
            finer = (min(window.width, 2 * size[0]), min(window.height, 2 * size[1]))
            values, valid, shown = self._read(window, finer, Resampling.nearest)
        if self._palette is not None:
            colours = self._palette[np.clip(values[0], 0, len(self._palette) - 1)]
            pixels, valid = colours[..., :3], valid & (colours[..., 3] > 0)
        else:
            pixels = np.moveaxis(values if self._as_stored else self._stretch.apply(values), 0, -1)
            if self._inverted:
                pixels = 255 - pixels
            if self._inks:
                pixels = np.asarray(Image.frombytes("CMYK", valid.shape[::-1], pixels.tobytes()).convert("RGB"))
        # White nodata stays white, or every glint that reaches 255 would turn into a black speck.
        visible = shown if self._as_stored and self._palette is None else valid
        if not visible.all():
            pixels = pixels * visible[..., None]
        image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
        return image.convert("RGB"), float(valid.mean())

    def close(self) -> None:
        self._dataset.close()

    def _read(
        self, window: Window, size: tuple[int, int], resampling: Resampling
    ) -> tuple[NDArray[Any], NDArray[np.bool_], NDArray[np.bool_]]:
        """The bands' values, where they hold data, and where no mask or alpha hides them."""
        shape = (size[1], size[0])
        bounds = ((window.y, window.y + window.height), (window.x, window.x + window.width))
        shown = np.ones(shape, bool)
        with self._dataset.access() as raster:
            options = {"window": bounds, "out_shape": shape, "resampling": resampling}
            if self._one_type:
                values = raster.read(self._bands, **options)
            else:
                values = np.stack([raster.read(band, **options) for band in self._bands])
            if self._alpha:
                # Not blended, because the infrared of many four-band files is tagged as alpha.
                shown &= raster.read(self._alpha, window=bounds, out_shape=shape) > 0
            if self._masked:
                shown &= raster.read_masks(self._bands[0], window=bounds, out_shape=shape) > 0
        valid = shown.copy()
        # One band alone at the nodata value is a deep shadow or a pure colour.
        if None not in self._nodata:
            with np.errstate(over="ignore"):
                valid &= ~np.all([band == nodata for band, nodata in zip(values, self._nodata, strict=True)], axis=0)
        if self._dtype.kind != "u":
            valid &= (np.isfinite(values) & (values > _FILL)).all(axis=0)
        return values, valid, shown

    @cached_property
    def _stretch(self) -> Stretch:
        width, height = self.size
        if not self._has_overviews and width * height > _MAX_SCANNED_PIXELS:
            # Reducing the whole would decode every block.
            side = min(_SAMPLE_SIDE // _PATCHES, width, height)
            lefts, tops = (np.linspace(0, length - side, _PATCHES, dtype=int).tolist() for length in self.size)
            sample = np.concatenate([self._sample(Window(x, y, side, side)) for y in tops for x in lefts])
            if sample.size >= _PATCHES * side**2:
                return Stretch.fit(sample)
        return Stretch.fit(self._sample(Window(0, 0, width, height)))

    def _sample(self, window: Window) -> NDArray[Any]:
        size = (min(window.width, _SAMPLE_SIDE), min(window.height, _SAMPLE_SIDE))
        values, valid, _ = self._read(window, size, Resampling.nearest)
        # Zero in every band is an undeclared border, which would pull the dark end down.
        sample: NDArray[Any] = values[:, valid & values.any(axis=0)].ravel()
        return sample


def _palette(colours: dict[int, tuple[int, int, int, int]]) -> NDArray[np.uint8]:
    # One more, transparent, for values beyond the table.
    return np.array([*(colours[index] for index in range(len(colours))), (0, 0, 0, 0)], np.uint8)
