"""Windows of a GDAL raster as RGB pictures."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rasterio.enums import Resampling

from skycaption.imagery.decode.bands import COLOURS, choose_bands, is_composite
from skycaption.imagery.decode.canvas import Rendered
from skycaption.imagery.decode.channels import Channels, read_together
from skycaption.imagery.decode.gdal import Dataset
from skycaption.imagery.decode.stretch import Stretch
from skycaption.imagery.types import Window

_INKS = ["cyan", "magenta", "yellow", "black"]
_SAMPLE_SIDE = 768
_PATCHES = 12
_MAX_SCANNED_PIXELS = 64_000_000
# Soil, plants and roofs are all a little darker in blue than in the dimmer of red and green.
_BLUE_SHARE = 0.85


class RasterCanvas:
    """Of one raster, or of the red, green and perhaps blue files of a scene."""

    def __init__(
        self, datasets: Sequence[Dataset], wanted: str | None, band_names: Sequence[str], notes: list[str]
    ) -> None:
        self._datasets = datasets
        self.composite = False
        self.is_tiled = all(dataset.is_tiled() for dataset in datasets)
        with datasets[0].access() as raster:
            self.size: tuple[int, int] = (raster.width, raster.height)
            tags = [interpretation.name for interpretation in raster.colorinterp]
            # GDAL puts an Idrisi picture's bands in order, and leaves them the tags of the file's own order.
            if datasets[0].kind == "RST" and raster.count == 3:
                tags = list(COLOURS)
            self._inks = tags[:4] == _INKS and not wanted
            if len(datasets) > 1:
                tags = list(COLOURS[: len(datasets)])
                bands, first = choose_bands(wanted, tags, (), False, notes), 1
                self._channels = [Channels(datasets[band - 1], [1], self.size) for band in bands]
            else:
                names = band_names if len(band_names) == raster.count else _names_of(raster)
                eight_bit = raster.dtypes[0] == "uint8"
                bands = (1, 2, 3, 4) if self._inks else choose_bands(wanted, tags, names, eight_bit, notes)
                self._channels, first = [Channels(datasets[0], bands, self.size)], bands[0]
                self.composite = bool(wanted) and is_composite(bands, names)
            self._dtype = np.result_type(*(dtype for each in self._channels for dtype in each.dtypes))
            paletted = len(bands) == 1 and tags[first - 1] == "palette"
            self._palette = _palette(raster.colormap(first)) if paletted else None
            if raster.count == len(datasets) == 1 and self._dtype.kind != "u" and not (wanted or paletted):
                notes.append("it is one band of measurements, shown in grey; if they are heights, leave it out")
            bits = int(raster.tags(first, "IMAGE_STRUCTURE").get("NBITS", 8))
            # Eight bits are ready to show, but for a satellite's many bands, which use little of their range.
            ready = len(datasets) == 1 and (raster.count - tags.count("alpha") <= 5 or "red" in tags)
            self._as_stored = self._dtype == np.uint8 and bits == 8 and ready
            self._inverted = raster.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES"
            self._has_overviews = bool(raster.overviews(first))

    def render(self, window: Window, size: tuple[int, int], *, full: bool) -> Rendered:
        if self._palette is None and self._dtype.kind == "u":
            values, known, shown = read_together(self._channels, window, size, Resampling.average)
        else:
            # Class numbers cannot be averaged, and NaN or undeclared fill would spread into its neighbours.
            finer = (min(window.width, 2 * size[0]), min(window.height, 2 * size[1]))
            values, known, shown = read_together(self._channels, window, finer, Resampling.nearest)
        valid = shown & known.any(axis=0)
        if self._palette is not None:
            colours = self._palette[np.clip(values[0], 0, len(self._palette) - 1)]
            pixels, valid = colours[..., :3], valid & (colours[..., 3] > 0)
        else:
            # In eight bits, one band alone at the nodata value is a deep shadow or a pure colour.
            pixels = np.moveaxis(values if self._as_stored else _mended(self._stretch.apply(values), known), 0, -1)
            if self._inverted:
                pixels = 255 - pixels
            if self._inks:
                pixels = np.asarray(Image.frombytes("CMYK", valid.shape[::-1], pixels.tobytes()).convert("RGB"))
            if pixels.shape[-1] == 2:
                dimmer = pixels.min(axis=-1)
                pixels = np.dstack([pixels, np.where(dimmer == 255, 255, dimmer * _BLUE_SHARE).astype(np.uint8)])
        # White nodata stays white, or every glint that reaches 255 would turn into a black speck.
        visible = shown if self._as_stored and self._palette is None else valid
        if not visible.all():
            pixels = pixels * visible[..., None]
        # The bands lie apart in memory, and Pillow interleaves them several times faster than NumPy.
        planes = [Image.fromarray(plane) for plane in np.moveaxis(pixels, -1, 0)]
        has_gaps = any(each.declares_gaps for each in self._channels) or not valid.all()
        return Rendered(Image.merge("RGB", planes * (3 // len(planes))), Image.fromarray(valid) if has_gaps else None)

    def most_readers(self, rows: int) -> int:
        return max(1, min(dataset.most_readers(rows) for dataset in self._datasets) // len(self._datasets))

    def close(self) -> None:
        for dataset in self._datasets:
            dataset.close()

    @cached_property
    def _stretch(self) -> Stretch:
        width, height = self.size
        if not self._has_overviews and width * height > _MAX_SCANNED_PIXELS:
            # Reducing the whole would decode every block.
            side = min(_SAMPLE_SIDE // _PATCHES, width, height)
            lefts, tops = (np.linspace(0, length - side, _PATCHES, dtype=int).tolist() for length in self.size)
            sample = np.hstack([self._sample(Window(x, y, side, side)) for y in tops for x in lefts])
            if sample.size >= _PATCHES * side**2:
                return Stretch.fit(sample)
        return Stretch.fit(self._sample(Window(0, 0, width, height)))

    def _sample(self, window: Window) -> NDArray[Any]:
        """A row for each band, with NaN where that band alone has no data."""
        size = (min(window.width, _SAMPLE_SIDE), min(window.height, _SAMPLE_SIDE))
        values, known, shown = read_together(self._channels, window, size, Resampling.nearest)
        # Zero in every band is an undeclared border, which would pull the dark end down.
        sample: NDArray[Any] = np.where(known, values, np.nan)[:, shown & (known & (values != 0)).any(axis=0)]
        return sample


def _mended(levels: NDArray[np.uint8], known: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Where a band has no data, it takes the mean of those that have."""
    if known.all():
        return levels
    mean = (levels * known).sum(axis=0) / np.maximum(1, known.sum(axis=0))
    return np.where(known, levels, mean.astype(np.uint8))


def _names_of(raster: Any) -> list[str]:
    """Each band's description, or what its tags call it, with its wavelength."""
    names = []
    for band, description in enumerate(raster.descriptions, 1):
        tags = {key.lower(): value for key, value in (raster.tags(band) | raster.tags(band, "IMAGERY")).items()}
        called = (tags.get(key) for key in ("common_name", "bandname", "band_name", "name", "description", "long_name"))
        name = description or next(filter(None, called), "")
        if length := tags.get("central_wavelength_um") or tags.get("wavelength"):
            in_microns = "central_wavelength_um" in tags or length.lstrip().startswith(("0.", "."))
            name += f" ({length} {'um' if in_microns else 'nm'})"
        names.append(name)
    return names


def _palette(colours: dict[int, tuple[int, int, int, int]]) -> NDArray[np.uint8]:
    # One more, transparent, for values beyond the table.
    return np.array([*(colours[index] for index in range(len(colours))), (0, 0, 0, 0)], np.uint8)
