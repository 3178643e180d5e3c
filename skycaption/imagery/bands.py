"""Which bands of a raster are its red, green and blue."""

import re
from collections.abc import Sequence

from skycaption.errors import UnreadableImageError

_COLOURS = ("red", "green", "blue")
# The usual products with so many bands: Landsat 8 and 9, WorldView, and Sentinel-2 with and without band 10.
_USUAL = {7: (4, 3, 2), 8: (5, 3, 2), 11: (4, 3, 2), 12: (4, 3, 2), 13: (4, 3, 2)}
_NOT_VISIBLE = frozenset({"edge", "infra", "near", "nir", "coastal", "deep", "i", "mask", "index"})


def choose_bands(
    wanted: str | None, tags: Sequence[str], names: Sequence[str], eight_bit: bool, notes: list[str]
) -> tuple[int, ...]:
    """Three band numbers, or one for grey. `tags` are GDAL's colour interpretations, and `names` free text."""
    if wanted:
        bands = tuple(map(int, wanted.split(",")))
        if max(bands) > len(tags):
            raise UnreadableImageError(f"band {max(bands)} was asked for, but it has only {len(tags)}; change --bands")
        return bands
    # Names first: someone chose them, while writers tag any three bytes as red, green and blue.
    for labels in ([_colour_in(name) for name in names], tags):
        if all(colour in labels for colour in _COLOURS):
            return tuple(labels.index(colour) + 1 for colour in _COLOURS)
    data = [number for number, tag in enumerate(tags, 1) if tag != "alpha"] or [1]
    if len(data) == 1:
        return (data[0],)
    if len(data) == 2:
        notes.append(f"it has two bands, and band {data[0]} is shown in grey; choose with --bands")
        return (data[0],)
    bands = _by_number(names) or tuple(data[place - 1] for place in _usual_order(len(data), eight_bit))
    order = ",".join(map(str, bands))
    notes.append(f"its {len(data)} bands name no colours, so {order} are taken as red, green, blue; set --bands if not")
    return bands


def _colour_in(name: str) -> str | None:
    words = re.findall(r"[a-z]+", name.lower())
    if _NOT_VISIBLE.intersection(words):
        return None
    return next((colour for colour in _COLOURS if colour in words or name.strip().lower() == colour[0]), None)


def _by_number(names: Sequence[str]) -> tuple[int, ...] | None:
    """Sentinel-2 and Landsat 8 and 9 call them B4, B3 and B2."""
    numbers = [match[1] if (match := re.fullmatch(r"(?:sr_)?b0?(\d)", name.lower())) else None for name in names]
    # Bands that are merely numbered in order say no more than their count does.
    if numbers[:4] == ["1", "2", "3", "4"] or not {"2", "3", "4"}.issubset(numbers):
        return None
    return tuple(numbers.index(number) + 1 for number in "432")


def _usual_order(count: int, eight_bit: bool) -> tuple[int, int, int]:
    # Aerial surveys put infrared behind red, green and blue. Satellites go by wavelength, from blue.
    if count == 3 or (count <= 5 and eight_bit):
        return (1, 2, 3)
    # Landsat 5 and 7 have seven bands too, of eight bits and with no coastal band ahead of blue.
    return (3, 2, 1) if eight_bit and count == 7 else _USUAL.get(count, (3, 2, 1))
