"""What the makers of imagery say in a file's name: which scene it belongs to, as what part, and when it was taken."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

COLOUR = "colour"
OTHER = "other"
TAGGED = "tagged"
"""A band that only the file's own tags name."""

_BAND = (
    r"b(?:and)?[ _]?\d\d?|b8a|red[ _-]?edge\d?|red|green|blue|nir\d*|gre|reg|coastal|swir\d*|lwir|thermal|pan(?:chro)?"
    r"|rgb|tci|visual|[rgb]$"
)
_BANDED = re.compile(rf"(?P<before>(?:.*[_. -])?)(?P<band>{_BAND})(?:[_.-](?P<metres>\d+)m)?(?P<after>(?:[_. -].*)?)")
_SYNONYMS = {"r": "red", "g": "green", "b": "blue", "gre": "green", "rgb": COLOUR, "tci": COLOUR, "visual": COLOUR}
_GRANULE = re.compile(r".*/granule/[^/]+(?=/)")
_RESOLUTION_FOLDER = re.compile(r"/r\d\dm$")
_SENTINEL = re.compile(r"t\d\d[a-z]{3}_(?P<time>\d{8}t\d{6})(?=_)")
# Earth Search names the folder alone.
_SENTINEL_FOLDER = re.compile(r"s2[a-d]_t?\d\d?[a-z]{3}_(?P<time>\d{8})(?:_\d\d?|t\d{6})_l[12][ac]")
_COPERNICUS_BROWSER = re.compile(r"(?P<time>\d{4}-\d\d-\d\d)-00[:_]00_(?P=time)-23[:_]59_sentinel-2_l[12][ac](?=_)")
_THEIA = re.compile(r"sentinel2[a-d]_(?P<time>\d{8}-\d{6})-\d{3}_l2a_t\w{5}(?=_)")
_SENTINEL_PRODUCT = re.compile(r"s2[a-d]_msil\w\w_(?P<time>\d{8}t\d{6})_")
_LANDSAT = re.compile(r"l(?P<sensor>[cotem])0(?P<number>\d)_\w{4}_\d{6}_(?P<time>\d{8})_\d{8}_\d\d_\w\w(?=[_.]|$)")
_LANDSAT_TILE = re.compile(r"l(?P<sensor>[cotem])0(?P<number>\d)_(?:cu|ak|hi)_\d{6}_(?P<time>\d{8})_\d{8}(?=_)")
_OLD_LANDSAT = re.compile(r"l(?P<sensor>[cotem])(?P<number>\d)\d{6}(?P<time>\d{7})[a-z]{3}\d\d(?=[_.]|$)")
_HARMONISED = re.compile(r"hls\.[ls]30\.t\w{5}\.(?P<time>\d{7}t\d{6})(?=\.)")
_PLANET = re.compile(r"(?P<time>\d{8}_\d{6})_(?:\d\d?_)?[0-9a-f]{4}(?=_[13]b_)")
_DJI = re.compile(r"dji_(\d{12})\d\d_(\d{4})_(d|ms_(?:r|g|b|re|nir))")
_NUMBERED = re.compile(r"(img_\d+)_\d\d?|(dji_\d{3})\d")
_SEQUOIA = re.compile(r"(img_\d{6}_\d{4})\d\d(_\d{4}_)(.*)")
_TIMES = {
    _SENTINEL: "%Y%m%dt%H%M%S",
    _LANDSAT: "%Y%m%d",
    _COPERNICUS_BROWSER: "%Y-%m-%d",
    _THEIA: "%Y%m%d-%H%M%S",
    _LANDSAT_TILE: "%Y%m%d",
    _OLD_LANDSAT: "%Y%j",
    _HARMONISED: "%Y%jt%H%M%S",
    _PLANET: "%Y%m%d_%H%M%S",
}
_SURVEYS = {
    # NAIP's quarter quads. A second date is that of processing.
    r"[mnc]_\d{7}_[ns][ew]_\d\d?_(?:\d{1,3}|h|\.\d)_(\d{8})[_.].*": "%Y%m%d",
    # Maxar's orders, Pléiades and SPOT, and SkySat.
    r"(\d\d[a-z]{3}\d{8})-[mps]\d[a-z]{2}[_-].*": "%y%b%d%H%M%S",
    r"img_(?:phr1[ab]|spot[67]|pneo\d)_(?:[a-z-]+_)?(\d{14})\d_.*": "%Y%m%d%H%M%S",
    r"(\d{8}_\d{6})_ssc?\d+.*": "%Y%m%d_%H%M%S",
    # England's Environment Agency.
    r"ortho_[a-z]+_p\d+_(\d{8})_\d{8}_.*": "%Y%m%d",
    # NAIP's county mosaics, swisstopo, the German states, and IGN's BD ORTHO.
    r"ortho_\d+-\d+_\w\w_\w_[a-z]{2}\d{3}_(\d{4})_.*": "%Y",
    r"swissimage-dop\d+_(\d{4})_.*": "%Y",
    r"dop\d+[a-z]*_3[23]_?\d{3}_\d{4}_\d_[a-z]{2}_(\d{4})[_.].*": "%Y",
    r"\d[\dab]\d?-(\d{4})-\d{4}-\d{4}-\w+-\dm\d\d.*": "%Y",
}
_USUAL = {"4": "red", "3": "green", "2": "blue"}


class Part(NamedTuple):
    """A file's part in a scene. The role is a colour, another band's name, a band's number or one of those above."""

    scene: tuple[str, ...]
    role: str
    rank: int = 0
    """Of parts with one role, the lowest is the best."""

    certain: bool = False
    """Whether the name is a maker's own. Any other may be chance, and the files' headers must bear it out."""


class SurveyDate(NamedTuple):
    start: datetime
    is_year: bool


def part_of(path: str) -> Part | None:
    folder, name = os.path.split(path)
    stem, suffix = os.path.splitext(name.lower())  # noqa: PTH122
    if found := _SEQUOIA.fullmatch(stem):
        # Its two cameras may name a capture a second apart, as DJI's do.
        stem = "".join(found.groups())
    banded = _BANDED.fullmatch(stem)
    role = _role(banded["band"]) if banded else OTHER
    # Pieces that someone cut from a scene keep its name, with an ending.
    ending = re.sub(r"^_vcid_[12]", "", banded["after"]) if banded else ""
    metres = int(banded["metres"] or 0) if banded else 0
    if found := _RESOLUTION_FOLDER.search(folder.lower()):
        folder, metres = folder[: found.start()], metres or int(found[0][2:4])
    if found := _GRANULE.match(path.lower()):
        role = OTHER if "/qi_data/" in path.lower() else role
        return Part((path[: found.end()],), _USUAL.get(role, role), metres, certain=True)
    if found := _SENTINEL.match(stem) or _HARMONISED.match(stem):
        return Part((folder, found[0], ending), _USUAL.get(role, role), metres, certain=True)
    if found := _THEIA.match(stem):
        # Each band comes twice, with and without the correction for slopes.
        return Part((folder, found[0], ending), _USUAL.get(role, role), int("_sre_" in stem), certain=True)
    if _SENTINEL_FOLDER.fullmatch(folder.lower().rpartition("/")[2]) and (
        stem == "l2a_pvi" or (banded and not banded["before"])
    ):
        return Part((folder, "", ending), _USUAL.get(role, role), metres, certain=True)
    if found := _LANDSAT.match(stem) or _LANDSAT_TILE.match(stem) or _OLD_LANDSAT.match(stem):
        return Part((folder, found[0], ending), _landsat_colours(found).get(role, role), certain=True)
    if found := _PLANET.match(stem):
        rank = next((rank for rank, word in enumerate(("_visual", "_sr", "_analytic")) if word in stem), None)
        return Part((folder, found[0]), OTHER if rank is None or "udm" in stem else COLOUR, rank or 0, certain=True)
    if found := _DJI.fullmatch(stem):
        role = COLOUR if found[3] == "d" else _role(found[3][3:])
        return Part((folder, found[1], found[2]), role, certain=True)
    if found := _NUMBERED.fullmatch(stem):
        is_colour = suffix == ".jpg" and bool(found[2]) and stem.endswith("0")
        scene = (folder, found[1] or found[2])
        return Part(scene, COLOUR if is_colour else TAGGED) if is_colour or "tif" in suffix else None
    return Part((folder, banded["before"], ending), role, metres) if banded else None


def scene_named_by(path: str) -> tuple[str, ...]:
    """The scene of band files that add a band to this file's name, as `result_red.tif` does to `result.tif`."""
    folder, name = os.path.split(path)
    return (folder, f"{name.lower().rpartition('.')[0]}_", "")


def time_in_name(path: str) -> datetime | None:
    """When a satellite took it, in UTC. Some names give only the day."""
    lower = path.lower()
    *_, folder, name = f"/{lower}".split("/")
    written = [(found["time"], form) for maker, form in _TIMES.items() if (found := maker.match(name))]
    written += [(time, _TIMES[_SENTINEL]) for time in reversed(_SENTINEL_PRODUCT.findall(lower))]
    written += [(found["time"], "%Y%m%d")] if (found := _SENTINEL_FOLDER.fullmatch(folder)) else []
    try:
        return datetime.strptime(*written[0]).replace(tzinfo=UTC) if written else None
    except ValueError:
        return None


def survey_date(path: str) -> SurveyDate | None:
    """What the standard name of an aerial survey's sheet, or of a commercial satellite's scene, says."""
    name = path.partition("?")[0].rpartition("/")[2].lower()
    for pattern, form in _SURVEYS.items():
        if found := re.fullmatch(pattern, name):
            with suppress(ValueError):
                return SurveyDate(datetime.strptime(found[1], form).replace(tzinfo=UTC), form == "%Y")
    return None


def _role(band: str) -> str:
    number = re.fullmatch(r"b(?:and)?[ _]?0?(\d+)", band)
    return number[1] if number else _SYNONYMS.get(band, band)


def _landsat_colours(product: re.Match[str]) -> dict[str, str]:
    if product["sensor"] == "m":
        return {"2": "red", "1": "green"} if product["number"] > "3" else {"5": "red", "4": "green"}
    return _USUAL if product["number"] >= "8" else {"3": "red", "2": "green", "1": "blue"}
