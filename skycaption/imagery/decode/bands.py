"""Which bands of a raster are its red, green and blue."""

import re
import unicodedata
from collections.abc import Sequence

from skycaption.errors import UnreadableImageError

COLOURS = ("red", "green", "blue")

_WORDS = {
    "red": {"red", "r", "rouge", "rot", "rojo", "rosso", "rood", "vermelho"},
    "green": {"green", "g", "gre", "grn", "vert", "grun", "gruen", "verde", "groen"},
    "blue": {"blue", "b", "blu", "bleu", "blau", "azul", "blauw"},
}
_NOT_VISIBLE = frozenset(
    {"edge", "infra", "near", "nir", "ir", "coastal", "deep", "ultra", "aerosol", "i", "mask", "index", "proche"}
)
# The least, the ideal and the greatest central wavelength, in nanometres.
_WAVELENGTHS = {"red": (620, 660, 690), "green": (520, 555, 585), "blue": (440, 480, 510)}
_WAVELENGTH = re.compile(r"(?<![\d.])(\d*\.?\d+)(?: ?- ?(\d*\.?\d+))?[ _]?(nm|nanomet|[uμ]m|micro)")
_NUMBER = re.compile(r"(?:.*[^a-z\d])?b(?:and)?[ _]?0?(\d\d?a?)(?:[^a-z\d].*)?")
# The usual products with so many bands: Landsat 8 and 9, WorldView, and Sentinel-2 with and without band 10.
_USUAL = {7: (4, 3, 2), 8: (5, 3, 2), 11: (4, 3, 2), 12: (4, 3, 2), 13: (4, 3, 2)}


def choose_bands(
    wanted: str | None, tags: Sequence[str], names: Sequence[str], eight_bit: bool, notes: list[str]
) -> tuple[int, ...]:
    """The numbers of red, green and blue, of red and green if there is no blue, or of one band for grey.

    `tags` are GDAL's colour interpretations, and `names` free text.
    """
    if wanted:
        bands = tuple(map(int, wanted.split(",")))
        if max(bands) > len(tags):
            raise UnreadableImageError(f"band {max(bands)} was asked for, but it has only {len(tags)}; change --bands")
        return bands
    numbered = _by_number(names)
    # Names first: someone chose them, while writers tag any three bytes as red, green and blue.
    for labels in ([colour_in(name) for name in names], by_wavelength(names), () if numbered else tags):
        if all(colour in labels for colour in COLOURS):
            return tuple(labels.index(colour) + 1 for colour in COLOURS)
        if "red" in labels and "green" in labels and (labels is tags or all(names[:3]) or "blue" not in tags):
            notes.append("it has no blue band, so blue is estimated from red and green")
            return (labels.index("red") + 1, labels.index("green") + 1)
    data = [number for number, tag in enumerate(tags, 1) if tag != "alpha"] or [1]
    if len(data) == 1:
        return (data[0],)
    if len(data) == 2:
        notes.append(f"it has two bands, and band {data[0]} is shown in grey; choose with --bands")
        return (data[0],)
    bands = numbered or tuple(data[place - 1] for place in usual_order(len(data), eight_bit))
    order = ",".join(map(str, bands))
    notes.append(f"its {len(data)} bands name no colours, so {order} are taken as red, green, blue; set --bands if not")
    return bands


def is_composite(bands: Sequence[int], names: Sequence[str]) -> bool:
    """Whether three bands are others than those that the names call red, green and blue."""
    labels = [colour_in(name) or colour for name, colour in zip(names, by_wavelength(names), strict=True)]
    visible = _by_number(names) or [number for number, label in enumerate(labels, 1) if label]
    return len(bands) == 3 and len(visible) >= 3 and not set(bands) <= set(visible)


def colour_in(name: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode())
    # A letter ahead of a number, as in B4, is no colour.
    words = set(re.findall(r"[a-z]{2,}|[a-z](?![ _]?\d)", spaced.lower().replace("band", " ")))
    colours = [colour for colour in COLOURS if words & _WORDS[colour]]
    return colours[0] if len(colours) == 1 and not words & _NOT_VISIBLE else None


def by_wavelength(names: Sequence[str]) -> list[str | None]:
    """Each colour at the band whose name gives the nearest wavelength."""
    lengths = list(map(_nanometres, names))
    labels: list[str | None] = [None] * len(names)
    for colour, (least, ideal, greatest) in _WAVELENGTHS.items():
        if near := [(abs(length - ideal), band) for band, length in enumerate(lengths) if least <= length <= greatest]:
            labels[min(near)[1]] = colour
    return labels


def usual_order(count: int, eight_bit: bool) -> tuple[int, int, int]:
    # Aerial surveys put infrared behind red, green and blue. Satellites go by wavelength, from blue.
    if count == 3 or (count <= 5 and eight_bit):
        return (1, 2, 3)
    # Landsat 5 and 7 have seven bands too, of eight bits and with no coastal band ahead of blue.
    return (3, 2, 1) if eight_bit and count == 7 else _USUAL.get(count, (3, 2, 1))


def _nanometres(name: str) -> float:
    if re.fullmatch(r"[4-9]\d\d(\.\d+)?", name.strip()):
        return float(name)
    if not (found := _WAVELENGTH.search(unicodedata.normalize("NFKC", name).lower())):
        return 0
    return (float(found[1]) + float(found[2] or found[1])) / 2 * (1 if found[3][0] == "n" else 1000)


def _by_number(names: Sequence[str]) -> tuple[int, ...] | None:
    """Sentinel-2 and Landsat 8 and 9 call them B4, B3 and B2. MODIS has an order of its own."""
    numbers = [found[1] if (found := _NUMBER.fullmatch(name.lower())) else None for name in names]
    if all(name.lower().startswith("sur_refl") for name in names) and {"1", "3", "4"}.issubset(numbers):
        return tuple(numbers.index(number) + 1 for number in "143")
    # Bands that are merely numbered in order say no more than their count does.
    counted = numbers[:4] == ["1", "2", "3", "4"] and "8a" not in numbers
    if counted or not {"2", "3", "4"}.issubset(numbers):
        return None
    return tuple(numbers.index(number) + 1 for number in "432")
