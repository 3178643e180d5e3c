"""One sheet of a map service: the requests that it takes, and its pixels."""

from functools import lru_cache
from urllib.parse import quote

from PIL import Image

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.canvas import Rendered
from skycaption.imagery.services.addresses import is_sealed
from skycaption.imagery.services.fetching import fetch_picture
from skycaption.imagery.types import Level, Sheet, Window

KEY_NOT_STORED = "the service's key is not stored, so it cannot be read again"

_KEPT_ROWS = 2


def picture_url(template: str, level: Level, column: int, row: int) -> str:
    across, down = (side * level.pixel for side in level.size)
    west, north = level.corner[0] + column * across, level.corner[1] - row * down
    edges = {"west": west, "south": north - down, "east": west + across, "north": north}
    fields = {name: f"{edge:.10f}".rstrip("0").rstrip(".") for name, edge in edges.items()}
    fields |= {"zoom": quote(level.name, safe=":"), "column": str(column), "row": str(row)}
    if "{row_up}" in template or "{quadkey}" in template:
        zoom = int(level.name)
        digits = ((column >> bit & 1) + 2 * (row >> bit & 1) for bit in reversed(range(zoom)))
        fields |= {"row_up": str(2**zoom - 1 - row), "quadkey": "".join(map(str, digits))}
    for name, value in fields.items():
        template = template.replace(f"{{{name}}}", value)
    return template


class SheetCanvas:
    """Keeps the last rows of pictures, so that reading row by row asks for each once. `template` may hold a key."""

    def __init__(self, sheet: Sheet, template: str) -> None:
        if is_sealed(template):
            raise UnreadableImageError(KEY_NOT_STORED)
        self.size = (sheet.window.width, sheet.window.height)
        self._sheet, self._template = sheet, template
        across = sheet.window.width // sheet.level.size[0] + 1
        rows = max(_KEPT_ROWS, 2048 // sheet.level.size[1])
        self._picture = lru_cache(across * rows)(self._fetch)

    def render(self, window: Window, size: tuple[int, int], *, full: bool) -> Rendered:
        sheet, (width, height) = self._sheet, self._sheet.level.size
        whole = Image.new("RGBA", (window.width, window.height))
        for column, row in sheet.pictures_in(window):
            picture = self._picture(column, row)
            if isinstance(picture, str):
                raise UnreadableImageError(picture)
            if picture:
                corner = (column * width - sheet.window.x - window.x, row * height - sheet.window.y - window.y)
                whole.paste(picture, corner)
        return Rendered(whole.convert("RGB"), whole.getchannel("A").convert("1"))

    def most_readers(self, rows: int) -> int:
        return 1

    def close(self) -> None:
        self._picture.cache_clear()

    def _fetch(self, column: int, row: int) -> Image.Image | str | None:
        """A failure is kept too, as its cause, or each window on the picture would ask again."""
        try:
            return fetch_picture(picture_url(self._template, self._sheet.level, column, row), self._sheet.level.size)
        except UnreadableImageError as error:
            return str(error)
