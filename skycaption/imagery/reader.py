"""An open image, as tiles."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skycaption.errors import InvalidInputError
from skycaption.imagery.decode.canvas import Canvas
from skycaption.imagery.georef.placement import Placement
from skycaption.imagery.grid import lay_grid
from skycaption.imagery.types import MAX_TILE_SIDE, Geometry, Tile, Tiling, Window
from skycaption.values import Pixels

if TYPE_CHECKING:
    from skycaption.imagery.decode.clouds import Clouds

# Low, because a dropped tile takes the edge of the survey with it.
_MIN_FILLED = 0.2
# Lower still for pure white, which may be an undeclared border, but may be snow with something on it.
_MIN_NOT_WHITE = 0.02
_SQUARE = 16
_PLACED_AT_ONCE = 256


class Reader:
    """Use it as a context manager, and from one thread at a time. `notes` says what had to be assumed."""

    def __init__(
        self,
        canvas: Canvas,
        tiling: Tiling,
        placement: Placement | None,
        time: datetime | None,
        notes: list[str],
        *,
        photo: bool,
        clouds: "Clouds | None" = None,
    ) -> None:
        self.size = canvas.size
        self.time = time
        self.notes = notes
        self.composite = False
        """Whether the bands that were asked for are known not to be red, green and blue."""
        self.is_tiled = False
        self.resolution = placement.resolution if placement else None
        self._canvas = canvas
        self._clouds = clouds
        self._placement = placement
        self._grid = lay_grid(self.size, tiling, self.resolution, photo, notes)
        self._whole = Window(0, 0, *self.size)
        self._expected: dict[Window, Geometry | None] = {}

    @property
    def most_readers(self) -> int:
        """How many readers of this image gain by working at once."""
        return self._canvas.most_readers(self._grid.tile[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._canvas.close()
        if self._clouds:
            self._clouds.close()

    def windows(self, within: Geometry | None = None) -> list[Window]:
        """The tiles, row by row. With an area, only those known to touch it."""
        if within is None:
            return self._grid.windows()
        if self._placement is None:
            return []
        from shapely import prepare
        from shapely.geometry import shape

        area = shape(within)
        prepare(area)
        # The margin allows for edges that curve more than the outline of the whole image shows.
        if (outline := self.footprint()) and area.distance(shape(outline)) > shape(outline).length / 100:
            return []
        windows = self._grid.windows()
        batches = (windows[start : start + _PLACED_AT_ONCE] for start in range(0, len(windows), _PLACED_AT_ONCE))
        placed = (each for batch in batches for each in zip(batch, self._placement.footprints(batch), strict=True))
        return [window for window, footprint in placed if footprint and area.intersects(shape(footprint))]

    def in_reading_order(self, windows: Sequence[Window]) -> list[Window]:
        """A tiled file is read square by square. Readers that each took a row would decode its blocks twice or more."""
        if not self.is_tiled:
            return list(windows)
        columns, rows = (sorted({getattr(window, axis) for window in windows}) for axis in "xy")
        across, down = ({at: rank // _SQUARE for rank, at in enumerate(starts)} for starts in (columns, rows))
        return sorted(windows, key=lambda window: (down[window.y], across[window.x]))

    def expect(self, windows: Sequence[Window]) -> None:
        """Places the windows that are about to be read, all in one call to PROJ."""
        if self._placement:
            self._expected = dict(zip(windows, self._placement.footprints(windows), strict=True))

    def footprint(self, window: Window | None = None) -> Geometry | None:
        """Where a window is, or the whole image."""
        if window and window in self._expected:
            return self._expected[window]
        return self._placement.footprints([window or self._whole])[0] if self._placement else None

    def read(self, window: Window) -> Tile | None:
        """The tile, or None if it is mostly empty. A whole image is kept if it has any data at all."""
        pixels, valid = self._render(window, MAX_TILE_SIDE)
        size, filled = (pixels.shape[1], pixels.shape[0]), _share(np.asarray(valid)) if valid else 1
        if not filled or (window != self._whole and (filled < _MIN_FILLED or _is_blank(pixels))):
            return None
        footprint = self.footprint(window)
        approximate = bool(footprint and self._placement and self._placement.approximate)
        mask = np.asarray(valid.resize(size)) if valid else None
        if self._clouds:
            mask = ~self._clouds.over(window, size) & (True if mask is None else mask)
        return Tile(window, pixels, footprint, approximate, self.time, mask)

    def picture(self, window: Window | None = None, max_side: int = MAX_TILE_SIDE, *, full: bool = False) -> Pixels:
        """Any window or the whole image, reduced if it is larger than `max_side`.

        With `full`, a JPEG is decoded at its own size first, as releases up to 0.3.0 did.
        """
        return self._render(window or self._whole, max_side, full=full)[0]

    def _render(self, window: Window, max_side: int, *, full: bool = False) -> tuple[Pixels, Image.Image | None]:
        width, height = self.size
        if not (
            0 <= window.x < window.x + window.width <= width and 0 <= window.y < window.y + window.height <= height
        ):
            raise InvalidInputError(
                f"The window {window.x},{window.y},{window.width},{window.height} (x, y, width, height) "
                f"is not inside the image, which is {width} by {height} pixels."
            )
        scale = min(1.0, max_side / max(window.width, window.height))
        size = (max(1, round(window.width * scale)), max(1, round(window.height * scale)))
        image, valid = self._canvas.render(window, size, full=full)
        if image.size != size:
            image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
        return np.array(image), valid


def _is_blank(pixels: Pixels) -> bool:
    # A pixel with some red, but not all, is neither black nor white, which settles it for nearly every tile.
    red, green, blue = np.ascontiguousarray(pixels[..., 0]), pixels[..., 1], pixels[..., 2]
    if _share((red != 0) & (red != 255)) >= _MIN_FILLED:
        return False
    not_black, not_white = (red | green | blue) != 0, (red & green & blue) != 255
    return bool(_share(not_black) < _MIN_FILLED or _share(not_black & not_white) < _MIN_NOT_WHITE)


def _share(mask: NDArray[np.bool_]) -> float:
    return float(np.count_nonzero(mask) / mask.size)
