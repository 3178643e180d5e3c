"""What the reader needs of a decoder, and the turn from stored pixels to upright ones."""

from typing import NamedTuple, Protocol

from PIL import Image
from PIL.Image import Transpose

from skycaption.imagery.types import Window

# For each EXIF orientation: what makes it upright, and whether stored columns and rows run against upright ones.
_ORIENTATIONS = {
    2: (Transpose.FLIP_LEFT_RIGHT, True, False),
    3: (Transpose.ROTATE_180, True, True),
    4: (Transpose.FLIP_TOP_BOTTOM, False, True),
    5: (Transpose.TRANSPOSE, False, False),
    6: (Transpose.ROTATE_270, False, True),
    7: (Transpose.TRANSVERSE, True, True),
    8: (Transpose.ROTATE_90, True, False),
}


class Rendered(NamedTuple):
    """A window in RGB, and in mode "1" which of its pixels hold data. That is None if the image cannot say."""

    image: Image.Image
    valid: Image.Image | None = None


class Canvas(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    def render(self, window: Window, size: tuple[int, int], *, full: bool) -> Rendered:
        """A window at `size` or finer. `full` decodes every pixel."""

    def most_readers(self, rows: int) -> int:
        """How many may read windows of that height at once, each with its own canvas, and gain by it."""

    def close(self) -> None: ...


class _Turned:
    def __init__(self, stored: Canvas, orientation: int) -> None:
        self._stored = stored
        self._transpose, self._mirror_x, self._mirror_y = _ORIENTATIONS[orientation]
        self._sideways = orientation >= 5
        self.size = (stored.size[1], stored.size[0]) if self._sideways else stored.size

    def render(self, window: Window, size: tuple[int, int], *, full: bool) -> Rendered:
        if self._sideways:
            window, size = Window(window.y, window.x, window.height, window.width), (size[1], size[0])
        x = self._stored.size[0] - window.x - window.width if self._mirror_x else window.x
        y = self._stored.size[1] - window.y - window.height if self._mirror_y else window.y
        image, valid = self._stored.render(Window(x, y, window.width, window.height), size, full=full)
        return Rendered(image.transpose(self._transpose), valid and valid.transpose(self._transpose))

    def most_readers(self, rows: int) -> int:
        return 1

    def close(self) -> None:
        self._stored.close()


def upright(canvas: Canvas, orientation: int) -> Canvas:
    return _Turned(canvas, orientation) if orientation in _ORIENTATIONS else canvas
